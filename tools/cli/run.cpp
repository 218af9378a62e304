// memplace run: runs a program under a policy.

#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "policy/base/error.h"
#include "tools/cli/commands.h"
#include "tools/cli/launch.h"
#include "tools/cli/pace_options.h"

namespace memplace::cli {
namespace {

struct RunArguments {
    std::string policy;
    std::string summary;
    std::string learned;
    PaceOptions pace;
    bool automatic = false;
    bool strict = false;
    bool dry_run = false;
    bool verbose = false;
    bool collectives = false;
    std::vector<std::string> program;
};

/// The policy is written late, and a long run must not be lost to a typing error.
void check_can_write(const std::string& path) {
    const std::string folder = path.substr(0, path.rfind('/') + 1) + '.';
    if (!path.empty() && folder.find('%') == std::string::npos && access(folder.c_str(), W_OK) != 0)
        throw InputError("cannot write " + path + ": " + std::strerror(errno));
}

int run(const RunArguments& arguments) {
    tools::Settings settings = tools::Settings::from_environment();
    if (!arguments.policy.empty()) settings.policy = arguments.policy;
    if (!arguments.summary.empty()) settings.summary = arguments.summary;
    if (!arguments.learned.empty()) settings.learned = arguments.learned;
    check_can_write(settings.learned);
    settings.automatic |= arguments.automatic;
    settings.strict |= arguments.strict;
    settings.dry_run |= arguments.dry_run;
    settings.verbose |= arguments.verbose;
    settings.collectives |= arguments.collectives;
    arguments.pace.apply_to(settings);
    return launch(settings, arguments.program);
}

}  // namespace

void add_run(Command& memplace) {
    const auto arguments = std::make_shared<RunArguments>();
    Command command = memplace.subcommand("run", "Run a program with its objects placed as a policy says");
    command.option("-p,--policy", arguments->policy, "The policy (default: huge pages and recycling for large blocks)")
        .shown_as("POLICY");
    command.flag("--auto", arguments->automatic, "Decide during the run where objects go, after the policy's rules");
    command.option("--learned", arguments->learned, "Write those decisions here, as a policy for the next run")
        .shown_as("POLICY");
    command.option("--summary", arguments->summary, "Keep a JSON account of each rule here; %h %j %r %p are expanded")
        .shown_as("FILE");
    command.flag("-v,--verbose", arguments->verbose, "At the end, show on stderr what became of each rule");
    command.flag("--strict", arguments->strict, "Stop if this machine cannot do all that the policy asks");
    command.flag("--dry-run", arguments->dry_run, "Run the program, place nothing, and say what each rule would take");
    command.flag("--collectives", arguments->collectives, "Run MPI collectives through shared memory; for all ranks");
    arguments->pace.declare(command);
    command.program(arguments->program);
    command.action([arguments] { return run(*arguments); });
}

}  // namespace memplace::cli
