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
    // Slurm comes last: under mpirun in a batch job, its variable numbers the launcher's daemons.
    for (const char* name :
         {"OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "PALS_RANKID", "SLURM_PROCID"}) {
        const std::string_view text = get(name);
        Rank rank = 0;
        if (std::from_chars(text.data(), text.data() + text.size(), rank).ec == std::errc()) return rank;
    }
    return std::nullopt;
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
         "srun", "slurmstepd", "aprun", "jsrun", "memplace"});
    const std::string_view stem(program.begin(), std::ranges::find(program, '.'));  // mpiexec.hydra
    return std::ranges::find(kLaunchers, stem) != kLaunchers.end();
}

}  // namespace memplace::plan
