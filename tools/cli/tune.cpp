// memplace tune: times a command under several policies, and writes the one that is measurably the fastest.

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <memory>
#include <sstream>
#include <utility>

#include "policy/base/error.h"
#include "policy/base/files.h"
#include "policy/base/text.h"
#include "policy/config/policy.h"
#include "policy/plan/environment.h"
#include "policy/plan/variables.h"
#include "profiler/analysis/wording.h"
#include "profiler/report/open.h"
#include "tools/cli/commands.h"
#include "tools/cli/launch.h"
#include "tools/tune/progress.h"
#include "tools/tune/results.h"
#include "tools/tune/trial.h"
#include "tools/tune/workbench.h"

namespace memplace::cli {
namespace {

using tune::Candidate;
using tune::Lap;

struct TuneArguments {
    tune::Job job;
    std::string output;
    std::string time = "10 min";
    std::int64_t rounds = 10;
    std::vector<std::string> policies;
    std::string profile;
    std::string launcher;
};

/// All that can be found wrong before the first run is, so that no hour of tuning is lost to a typing error.
tune::Job checked_job(const TuneArguments& arguments) {
    tune::Job job = arguments.job;
    std::istringstream launcher(arguments.launcher);
    for (std::string word; launcher >> word;) job.launcher.push_back(word);
    if (arguments.rounds < static_cast<std::int64_t>(tune::kLeastRounds)) {
        throw InputError("--rounds must be at least " + std::to_string(tune::kLeastRounds) + ", to judge the noise");
    }
    if (job.stop_after < 0) throw InputError("--stop-after must not be negative");
    if (!plan::Environment(environ).is_first_rank()) {
        throw InputError("tune starts the job itself, so it goes before the launcher: see --launcher");
    }
    const std::string& first = job.launcher.empty() ? job.program[0] : job.launcher[0];
    if (access(find_program(first).c_str(), X_OK) != 0) {
        throw InputError("cannot run " + first + ": " + std::strerror(errno));
    }
    const std::string& output = arguments.output;
    if (!means_standard_output(output) && access(output.c_str(), W_OK) != 0 &&
        access((output.substr(0, output.rfind('/') + 1) + '.').c_str(), W_OK) != 0) {
        throw InputError("cannot write " + output + ": " + std::strerror(errno));
    }
    return job;
}

class Tuning {
public:
    Tuning(const TuneArguments& arguments, tune::Job job, double seconds)
        : arguments_(arguments), progress_(seconds), bench_(std::move(job)), trials_(bench_.path("output")) {}

    void run() {
        const advisor::Target target = advisor::target_for("");
        const bool has_numactl = !find_program("numactl").empty();
        if (!has_numactl) say("numactl is not installed, so \"numactl --interleave=all\" is left out");
        candidates_ = tune::standard_candidates(target, has_numactl);
        for (const std::string& file : arguments_.policies) {
            config::read_policy(file);
            candidates_.push_back({.name = file, .policy = read_file(file), .file = file});
        }
        add_advice(target);
        publish(race());
    }

private:
    Lap run_once(const std::vector<std::string>& command, const std::string& what, double done) {
        const Lap lap = trials_.run(command, progress_.seconds_left(), [&] { progress_.running(what, done); });
        progress_.ended(what, lap);
        if (lap.end == Lap::End::kFinished && std::exchange(must_check_stop_, false) &&
            trials_.last_output(64 * kKiB).find("memplace: stopped after") == std::string::npos) {
            say("the run ended by itself, before --stop-after could end it: does --iteration name a function that it "
                "calls that often?");
        }
        if (lap.end != Lap::End::kFailed) return lap;
        std::istringstream output(trials_.last_output(kKiB));
        for (std::string line; std::getline(output, line);) say("  | " + analysis::printable(line));
        return lap;
    }

    /// The run that is profiled also warms the caches of the file system.
    void add_advice(const advisor::Target& target) {
        const bool given = !arguments_.profile.empty();
        const std::string profile = given ? arguments_.profile : bench_.path("profile");
        if (!given && run_once(bench_.command_to_profile(profile), "profile", 0).end != Lap::End::kFinished) return;
        try {
            const std::string policy = advisor::advise(report::open_profile(profile), target);
            const std::string same = tune::add_if_new(candidates_, {"advised", policy});
            if (!same.empty()) say("the advised policy is the same as " + in_quotes(same));
        } catch (const InputError& error) {
            if (given) throw;
            say("there is no advised policy to try: " + std::string(error.what()));
        }
    }

    std::vector<tune::Entrant> race() {
        std::vector<std::string> names;
        std::vector<std::vector<std::string>> commands;
        for (const Candidate& candidate : candidates_) {
            names.push_back(candidate.name);
            commands.push_back(bench_.command_for(candidate));
        }
        const auto rounds = static_cast<std::size_t>(arguments_.rounds);
        const auto lap = [&](std::size_t entrant, std::size_t round, double) {
            const std::string what =
                "round " + std::to_string(round + 1) + " of " + std::to_string(rounds) + ", " + names[entrant];
            return run_once(commands[entrant], what, static_cast<double>(round) / static_cast<double>(rounds));
        };
        std::vector<tune::Entrant> entrants = tune::race(names, {rounds, progress_.seconds_left()}, lap);
        if (const std::string& failure = entrants.front().failure; !failure.empty()) {
            throw InputError("the command fails with no policy too (" + failure + "), so nothing can be tuned");
        }
        return entrants;
    }

    void publish(const std::vector<tune::Entrant>& entrants) const {
        const tune::Verdict verdict = tune::judge(entrants);
        const std::string conclusion = tune::conclusion(entrants, verdict);
        const auto account = [&](const std::string& prefix, const std::string& ending) {
            return tune::results_table(entrants, verdict, prefix) +
                   analysis::wrapped(conclusion + ending, prefix, prefix);
        };
        if (!verdict.winner) {
            write_file("", account("", " No policy was written."));
            return;
        }
        const Candidate& winner = candidates_[*verdict.winner];
        const std::string policy = analysis::wrapped("Tuned for: " + join(arguments_.job.program, " "), "# ", "# ") +
                                   account("# ", "") + '\n' + winner.policy;
        if (!means_standard_output(arguments_.output)) write_file("", account("", ""));
        write_file(arguments_.output, policy);
        if (!means_standard_output(arguments_.output)) say("wrote " + arguments_.output);
        if (!winner.file.empty() && !config::read_policy(winner.file).profile.empty()) {
            say("a relative options.profile counts from the policy's directory, so check it in the copy");
        }
    }

    const TuneArguments& arguments_;
    tune::Progress progress_;
    tune::Workbench bench_;
    tune::Trials trials_;
    std::vector<Candidate> candidates_;
    bool must_check_stop_ = arguments_.job.stop_after > 0;
};

int tune_command(const TuneArguments& arguments) {
    const double seconds = static_cast<double>(parse_duration(arguments.time)) / kSecond;
    if (seconds <= 0) throw InputError("--time must be more than 0");
    tune::Job job = checked_job(arguments);
    for (const char* variable : plan::kInputVariables) unsetenv(variable);  // each candidate says all that applies
    // A rank that is stopped outside its main thread skips MPI_Finalize, which Open MPI would take for a failure.
    if (job.stop_after > 0) setenv("OMPI_MCA_orte_allowed_exit_without_sync", "1", 0);
    try {
        Tuning(arguments, std::move(job), seconds).run();
        return 0;
    } catch (const tune::Interrupted& interrupted) {
        tune::Progress(seconds).clear();
        say("interrupted; no policy was written");
        std::raise(interrupted.signal);
        return 128 + interrupted.signal;
    }
}

}  // namespace

void add_tune(Command& memplace) {
    const auto arguments = std::make_shared<TuneArguments>();
    Command command = memplace.subcommand("tune", "Time a command under several policies, and write the fastest");
    command.option("-o,--output", arguments->output, "Write the winner here, not to standard output")
        .shown_as("POLICY");
    command.option("--time", arguments->time, "For all runs together (default: 10 min)").shown_as("DURATION");
    command.option("--rounds", arguments->rounds, "The most runs of each candidate (default: 10)").shown_as("N");
    command.option("--stop-after", arguments->job.stop_after, "End each run after this many iterations").shown_as("N");
    command.option("--iteration", arguments->job.iteration, "What starts an iteration").shown_as("FUNCTION");
    command.option("-p,--policy", arguments->policies, "Also try this policy; may be repeated").shown_as("POLICY");
    command.option("--profile", arguments->profile, "Take advice from this profile, not from a new one")
        .shown_as("DIR");
    command.option("--launcher", arguments->launcher, "Start each run with this, such as \"mpirun -np 8\"")
        .shown_as("WORDS");
    command.program(arguments->job.program, kExitBadInput);
    command.action([arguments] { return tune_command(*arguments); });
}

}  // namespace memplace::cli
