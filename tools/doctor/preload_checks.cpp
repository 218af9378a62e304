#include <unistd.h>

#include <chrono>
#include <fstream>
#include <nlohmann/json.hpp>

#include "policy/base/error.h"
#include "policy/base/text.h"
#include "policy/plan/collectives.h"
#include "policy/plan/shares.h"
#include "profiler/analysis/digest.h"
#include "tools/collectives/capture.h"
#include "tools/doctor/checks.h"
#include "tools/doctor/trial.h"

namespace memplace::doctor {
namespace {

using Result = Check::Result;

/// A trial that works takes about a second. This is for a machine that is very busy.
constexpr Nanoseconds kLongestTrial = 30 * kSecond;
/// How long the other ranks hold their tables. The first has no way to tell them that it is done.
constexpr std::chrono::seconds kRanksHoldFor{12};

constexpr const char* kPoolPolicy = "[[rule]]\nmin_size = \"4 MiB\"\nplace = \"pool\"\nhuge_pages = false\n";
constexpr const char* kSharingPolicy = "[[rule]]\nmin_size = \"4 MiB\"\nplace = \"replicate\"\n";

/// A trial under a policy with one rule.
class PlacedTrial : public Trial {
public:
    explicit PlacedTrial(const std::string& policy, Program program = Program::kHoldsTable)
        : Trial({"run", "-p", "policy.toml", "--summary", "summary.json"}, policy, program) {}

    /// One of the rule's counts in the summary, such as "/replicas/saved_bytes". It is 0 until there is one.
    double count(const std::string& key) const {
        const auto summary = nlohmann::json::parse(std::ifstream(path_of("summary.json")), nullptr, false);
        return summary.is_object() ? summary.value(nlohmann::json::json_pointer("/rules/0" + key), 0.0) : 0;
    }

    /// Returns whether the count has risen above 0. A complaint means that it will not.
    bool await_count(const std::string& key, Nanoseconds longest = kLongestTrial) {
        await([&] { return count(key) > 0 || !complaint().empty(); }, longest);
        return count(key) > 0;
    }
};

std::string complaint_or(const Trial& trial, const char* otherwise) {
    // The user has not written the trial's rule, so its name would only puzzle.
    const std::string complaint = trial.complaint();
    const std::size_t name_end = complaint.find("\": ");
    return complaint.empty() ? otherwise : complaint.substr(name_end == std::string::npos ? 0 : name_end + 3);
}

Check check_loading() {
    PlacedTrial trial(kPoolPolicy);
    if (trial.await_count("/blocks")) return {"preload", Result::kWorks, "a program's blocks reach memplace"};
    return {"preload", Result::kFails, complaint_or(trial, "a program's blocks do not reach memplace"),
            "Keep bin/, lib/ and libexec/ of one build together, where this job can read and execute them."};
}

Check check_sampling() {
    Trial trial({"profile", "--access", "-o", "profile"}, "", Trial::Program::kReadsTable);
    const auto has_samples = [&] {
        try {
            return analysis::digest_of(analysis::load(trial.path_of("profile")).processes.back()).access_samples > 0;
        } catch (const InputError&) {
            return false;  // the profile is not there yet
        }
    };
    trial.await([&] { return has_samples() || !trial.complaint().empty(); }, kLongestTrial);
    if (has_samples()) return {"sampling", Result::kWorks, "a program's reads and writes can be sampled"};
    return {"sampling", Result::kFails, complaint_or(trial, "no access was sampled"),
            "It needs x86-64, a build with Zydis, and no debugger or tracer. Profiles without --access still work."};
}

Check check_steering() {
    PlacedTrial trial(std::string(kSharingPolicy) + "copies = 2\n", Trial::Program::kReadsTable);
    if (trial.await_count("/replicas/steered_loads"))
        return {"steering", Result::kWorks, "threads are steered to copies of a table"};
    return {"steering", Result::kFails, complaint_or(trial, "no load was steered"),
            "It needs what sampling does, and no `ulimit -v`. Without it, bind one rank to each node: each then reads "
            "its node's copy."};
}

Check sharing_fails(const std::string& found) {
    return {"sharing", Result::kFails, found,
            "Processes must see each other in /proc, so containers need the host's PID, network and user namespaces. "
            "`ulimit -f` must be unlimited."};
}

Check check_sharing_of_two() {
    PlacedTrial first(kSharingPolicy);
    if (!first.await_count("/replicas/sealed_bytes")) return sharing_fails(complaint_or(first, "no copy was made"));
    PlacedTrial second(kSharingPolicy);
    if (second.await_count("/replicas/sealed_bytes") && second.await_count("/replicas/saved_bytes", 3 * kSecond))
        return {"sharing", Result::kWorks, "two processes share one copy of a table"};
    return sharing_fails(complaint_or(second, "a second process made a copy of its own"));
}

/// Each of our trials ends before the next starts, so one that saves memory has found another rank's copy.
Check check_sharing_of_ranks() {
    const auto end = std::chrono::steady_clock::now() + kRanksHoldFor;
    while (std::chrono::steady_clock::now() < end) {
        PlacedTrial trial(kSharingPolicy);
        if (!trial.await_count("/replicas/sealed_bytes")) return sharing_fails(complaint_or(trial, "no copy was made"));
        if (trial.await_count("/replicas/saved_bytes", kSecond))
            return {"sharing", Result::kWorks, "this host's ranks share one copy of a table"};
    }
    return sharing_fails("each rank made a copy of its own");
}

/// What `mpirun --version` prints, or nothing.
std::string launcher_version() {
    try {
        return collectives::capture({"sh", "-c", "mpirun --version 2>/dev/null"}).output;
    } catch (const InputError&) {
        return "";
    }
}

Check check_mpi(const plan::Environment& environment) {
    const std::string version = launcher_version();
    const auto says = [&](const char* text) { return version.find(text) != std::string::npos; };
    const bool has_rank = environment.rank().has_value();
    if (version.empty() && !has_rank) return {"MPI", Result::kUnneeded, "this is no rank, and PATH has no mpirun"};
    if (has_rank && !plan::ranks_on_host(environment)) {
        return {"MPI", Result::kLimited, "the launcher does not say how many ranks share a host",
                "Set PMI_LOCAL_SIZE, or each rank takes a host's whole budget."};
    }

    // Inside a job, the launcher that has started it counts for more than the one on PATH.
    const bool is_open_mpi = !environment.get("OMPI_COMM_WORLD_RANK").empty() ||
                             (environment.get("PMI_RANK").empty() && (says("Open MPI") || says("OpenRTE")));
    const bool is_mpich =
        !is_open_mpi && (!environment.get("MPI_LOCALNRANKS").empty() || says("HYDRA") || says("Intel"));
    const std::string family = is_open_mpi ? "Open MPI" : is_mpich ? "MPICH or a relative" : "an unknown MPI";
    const std::string found = has_rank ? "ranks are recognised, under " + family : "mpirun is that of " + family;
    if (!is_open_mpi && !is_mpich) {
        return {"MPI", Result::kLimited, found,
                "Placement does not depend on it. --collectives needs Open MPI or one of MPICH's family."};
    }
    if (std::filesystem::exists(installed_prefix() / "lib" / plan::kMpiPreloads[is_open_mpi ? 0 : 1]))
        return {"MPI", Result::kWorks, found + ", and --collectives is built for it"};
    return {"MPI", Result::kLimited, found + ", and --collectives is not built for it",
            "Placement does not depend on it. For --collectives, build memplace with that MPI's mpicc on PATH."};
}

}  // namespace

std::vector<Check> check_preload() {
    const plan::Environment environment(environ);
    const Check loading = check_loading();
    if (loading.result != Result::kWorks) return {loading, check_mpi(environment)};
    // The other ranks do not wait for long, so their turn comes first.
    const bool has_neighbours = environment.rank() && plan::ranks_on_host(environment).value_or(1) > 1;
    const Check sharing = has_neighbours ? check_sharing_of_ranks() : check_sharing_of_two();
    return {loading, check_sampling(), check_steering(), sharing, check_mpi(environment)};
}

void hold_table_for_first_rank() {
    PlacedTrial trial(kSharingPolicy);
    trial.await([] { return false; }, static_cast<std::uint64_t>(std::chrono::nanoseconds(kRanksHoldFor).count()));
}

}  // namespace memplace::doctor
