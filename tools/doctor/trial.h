// Runs the program of read_table.c under the preload, to see what memplace can do for it here.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "policy/base/units.h"

namespace memplace::doctor {

/// The folder that holds bin/memplace.
std::filesystem::path installed_prefix();

class Trial {
public:
    enum class Program : std::uint8_t { kHoldsTable, kReadsTable };

    /// Starts `memplace COMMAND... -- PROGRAM` in a new temporary folder, which has `policy` as "policy.toml". Throws
    /// std::exception.
    Trial(const std::vector<std::string>& command, const std::string& policy, Program program);
    Trial(const Trial&) = delete;
    ~Trial();

    std::filesystem::path path_of(const char* name) const { return folder_ / name; }

    /// Polls until `is_done` holds, and returns whether it does. It gives up when the program ends or the time is over.
    bool await(const std::function<bool()>& is_done, Nanoseconds longest);

    /// The first thing that memplace has said, or else how the program ended. Empty if it runs and all is quiet.
    std::string complaint() const;

private:
    void start(const std::vector<std::string>& command, Program program);

    std::filesystem::path folder_;
    int input_ = -1;
    pid_t child_ = 0;  ///< 0 once it has been reaped
    int status_ = 0;
};

}  // namespace memplace::doctor
