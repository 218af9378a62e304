// Reads a process's rank, job and settings from its environment variables. Safe anywhere, inside malloc too.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace memplace::plan {

using Rank = std::uint32_t;

/// Reads an `environ` array directly, since a program may replace getenv, as bash does.
class Environment {
public:
    explicit Environment(const char* const* entries) : entries_(entries) {}

    /// Empty if it is not set.
    std::string_view get(std::string_view name) const;
    /// Whether a variable that the command has accepted as a switch is on.
    bool is_on(std::string_view name) const;

    /// The rank, as the launcher gave it.
    std::optional<Rank> rank() const;
    /// Its variables, such as RANK, have names that any script might use, so they count only beside this sign.
    bool is_under_torchrun() const { return !get("TORCHELASTIC_RUN_ID").empty(); }
    /// Rank 0, or no rank at all: the process that speaks for the job.
    bool is_first_rank() const { return rank().value_or(0) == 0; }

    /// The batch system's or the launcher's name for this job, or nothing.
    std::string_view job() const;

    /// A digest of what a plan depends on: the input variables, the host and the plan's layout.
    /// A plan of another origin is compiled anew.
    std::uint64_t origin(std::string_view host) const;

    /// Whether `entry`, of the form NAME=VALUE, sets `name`.
    static bool sets(std::string_view entry, std::string_view name) {
        return entry.size() > name.size() && entry.starts_with(name) && entry[name.size()] == '=';
    }

private:
    const char* const* entries_;
};

/// Whether `program`, a file name, only starts or serves an MPI job. Such programs are neither placed nor profiled.
bool is_launcher(std::string_view program);

}  // namespace memplace::plan
