#include "policy/plan/environment.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "policy/base/hash.h"
#include "policy/plan/plan.h"
#include "policy/plan/variables.h"

namespace memplace::plan {

std::string_view Environment::get(std::string_view name) const {
    for (const char* const* entry = entries_; entry != nullptr && *entry != nullptr; ++entry) {
        if (sets(*entry, name)) return *entry + name.size() + 1;
    }
    return {};
}

bool Environment::is_on(std::string_view name) const {
    return get(name).find_first_of("1tTyY") != std::string_view::npos || get(name) == "on" || get(name) == "ON";
}

std::optional<Rank> Environment::rank() const {
    const auto number = [&](std::string_view name) {
        const std::string_view text = get(name);
        Rank value = 0;
        const bool is_number = std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc();
        return is_number ? std::optional(value) : std::nullopt;
    };
    // torchrun comes first, since srun or mpirun often starts one for each host.
    if (is_under_torchrun()) return number("RANK");
    for (const char* name : {"OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "PALS_RANKID"}) {
        if (const std::optional<Rank> rank = number(name)) return rank;
    }
    // Slurm comes last: under mpirun in a batch job, its variable numbers the launcher's daemons. It also gives that
    // variable to a batch script, which is in no step, and to the shell of salloc, whose step has a reserved number.
    constexpr Rank kFirstReservedStep = 0xfffffff0;
    const bool is_in_step = number("SLURM_STEP_ID").value_or(kFirstReservedStep) < kFirstReservedStep;
    return is_in_step || get("SLURM_JOB_ID").empty() ? number("SLURM_PROCID") : std::nullopt;
}

std::string_view Environment::job() const {
    for (const char* name : {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID", "PMIX_NAMESPACE"}) {
        if (const std::string_view job = get(name); !job.empty()) return job;
    }
    return {};
}

std::uint64_t Environment::origin(std::string_view host) const {
    Hash hash;
    hash.add(MEMPLACE_VERSION).add(sizeof(Plan)).add(sizeof(Rule)).add(host);
    for (const char* name : kInputVariables) hash.add(get(name));
    return hash.value();
}

bool is_launcher(std::string_view program) {
    constexpr auto kLaunchers = std::to_array<std::string_view>(
        {"mpirun", "mpiexec", "orterun", "orted", "prterun", "prte", "prted", "hydra_pmi_proxy", "hydra_bstrap_proxy",
         "srun", "slurmstepd", "aprun", "jsrun", "torchrun", "memplace"});
    const std::string_view stem(program.begin(), std::ranges::find(program, '.'));  // mpiexec.hydra
    return std::ranges::find(kLaunchers, stem) != kLaunchers.end();
}

}  // namespace memplace::plan
