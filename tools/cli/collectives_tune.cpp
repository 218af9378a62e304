// `memplace collectives tune`: times every algorithm under the user's launcher, and writes the best into a policy.
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "policy/base/error.h"
#include "policy/base/files.h"
#include "policy/base/text.h"
#include "policy/config/policy.h"
#include "tools/cli/commands.h"
#include "tools/collectives/capture.h"
#include "tools/collectives/tuning.h"

namespace memplace::cli {
namespace {

using collectives::Algorithm;
using collectives::Collective;
using collectives::Timing;

constexpr const char* kEmptyPolicy = "version = 1\n";

struct TuneCollectivesArguments {
    std::string output;
    std::string mpi;
    std::string max_size = "16 MiB";
    std::vector<std::string> launcher;
};

std::string flavour_of_launcher(const std::string& launcher) {
    const std::string version = collectives::capture({launcher, "--version"}).output;
    const auto says = [&](const char* words) { return version.find(words) != std::string::npos; };
    if (says("Open MPI") || says("OpenRTE")) return "openmpi";
    if (says("HYDRA")) return "mpich";
    throw InputError("cannot tell which MPI " + in_quotes(launcher) + " starts; give --mpi openmpi or --mpi mpich");
}

// Runs the timing program under trial policies.
class Trials {
public:
    explicit Trials(const TuneCollectivesArguments& arguments)
        // In the working directory, which the launcher's hosts can see as well.
        : policy_(std::filesystem::absolute(".memplace-trial-" + std::to_string(getpid()) + ".toml")),
          command_(arguments.launcher) {
        const std::string max_bytes = std::to_string(std::clamp(parse_bytes(arguments.max_size), Bytes{8}, kGiB));
        const std::string flavour = arguments.mpi.empty() ? flavour_of_launcher(command_[0]) : arguments.mpi;
        const std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe");
        const auto timer = self.parent_path().parent_path() / "libexec/memplace" / ("time-collectives-" + flavour);
        if (!exists(timer)) throw InputError("this memplace was built without " + flavour + ": no " + timer.string());
        command_.insert(command_.end(), {self, "run", "--collectives", "-p", policy_, "--", timer, "--rewrite",
                                         "--batches", "9", "--max-bytes", max_bytes});
    }
    Trials(const Trials&) = delete;
    Trials& operator=(const Trials&) = delete;
    ~Trials() { unlink(policy_.c_str()); }

    // Times each collective that has a choice in `table`, which is its only one.
    std::vector<Timing> time(const config::Collectives& table) const {
        write_file(policy_, config::with_collectives(kEmptyPolicy, policy_, table));
        std::vector<std::string> command = command_;
        for (const Collective collective : collectives::kCollectives) {
            if (!table.choices[index_of(collective)].empty()) command.emplace_back(name_of(collective));
        }
        const collectives::Captured result = collectives::capture(command);
        std::vector<Timing> timings = collectives::parse_timings(result.output);
        if (!result.succeeded || timings.empty()) throw InputError("the timing run failed: " + join(command, " "));
        if (timings[0].ranks < 2) throw InputError("the launcher must start at least two ranks on a host");
        for (Timing& timing : timings) timing.algorithm = table.choices[index_of(timing.collective)][0].algorithm;
        return timings;
    }

private:
    std::string policy_;
    std::vector<std::string> command_;
};

// By the tree barrier, unless there are too few ranks for trees to differ.
int best_degree(const Trials& trials, int present) {
    config::Collectives table;
    table.choices[index_of(Collective::kBarrier)] = {{.algorithm = Algorithm::kTree}};
    std::pair<double, int> best;
    for (const int degree : {2, 3, 4, 6, 8}) {
        table.degree = degree;
        const Timing timing = trials.time(table)[0];
        if (timing.ranks <= 3) return present;
        best = std::max(best, {timing.speedup, degree});
    }
    return best.second;
}

// Run number n tries the nth algorithm of every collective that has so many.
std::vector<Timing> time_all_algorithms(const Trials& trials, int degree) {
    std::vector<Timing> all;
    for (std::size_t turn = 1;; ++turn) {
        config::Collectives table{.degree = degree};
        std::vector<std::string> names;
        for (const Collective collective : collectives::kCollectives) {
            if (turn >= algorithms_for(collective).size()) continue;
            const Algorithm algorithm = algorithms_for(collective)[turn];
            table.choices[index_of(collective)] = {{.algorithm = algorithm}};
            names.push_back(std::string(name_of(algorithm)) + ' ' + std::string(name_of(collective)));
        }
        if (names.empty()) return all;
        say("timing " + join(names, ", "));
        std::ranges::copy(trials.time(table), std::back_inserter(all));
    }
}

int run_collectives_tune(const TuneCollectivesArguments& arguments) {
    const std::string& path = arguments.output;
    const std::string text = std::filesystem::is_regular_file(path) ? read_file(path) : kEmptyPolicy;
    config::Collectives table = config::parse_policy(text, path).collectives;
    config::with_collectives(text, path, table);  // A file that cannot take the result is refused before the work.

    const Trials trials(arguments);
    table.degree = best_degree(trials, table.degree);
    const std::vector<Timing> timings = time_all_algorithms(trials, table.degree);
    for (const Collective collective : collectives::kCollectives) {
        auto& choices = table.choices[index_of(collective)];
        std::erase_if(choices, [ranks = timings[0].ranks](const collectives::Choice& choice) {
            return choice.min_ranks == ranks && choice.max_ranks == ranks;
        });
        const std::vector<collectives::Choice> best = best_choices(timings, collective);
        choices.insert(choices.begin(), best.begin(), best.end());
    }
    write_file(path, config::with_collectives(text, path, table));
    return 0;
}

}  // namespace

void add_collectives_tune(Command& group) {
    Command command = group.subcommand(
        "tune", "Time every algorithm under a launcher (-- mpirun -np 8), and write the best into a policy");
    const auto arguments = std::make_shared<TuneCollectivesArguments>();
    command.option("-o,--output", arguments->output, "The policy to make or update").shown_as("POLICY");
    command.option("--mpi", arguments->mpi, "Needed if the launcher does not say").one_of({"openmpi", "mpich"});
    command.option("--max-size", arguments->max_size, "The largest message to time (16 MiB)").shown_as("SIZE");
    command.program(arguments->launcher);
    command.action([arguments] {
        try {
            return run_collectives_tune(*arguments);
        } catch (const InputError& error) {  // Unlike in `run`, there is no status of a program's to stand apart from.
            say(error.what());
            return kExitBadInput;
        }
    });
}

}  // namespace memplace::cli
