// memplace profile: runs a program and records what it allocates.

#include "tools/cli/commands.h"
#include "tools/cli/launch.h"
#include "tools/cli/pace_options.h"

namespace memplace::cli {
namespace {

constexpr const char* kDefaultProfile = "memplace-profile";

struct ProfileArguments {
    std::string directory;
    std::string ranks;
    PaceOptions pace;
    bool exact = false;
    bool access = false;
    std::vector<std::string> program;
};

int profile(const ProfileArguments& arguments) {
    tools::Settings settings = tools::Settings::from_environment();
    if (!arguments.directory.empty()) settings.profile = arguments.directory;
    if (settings.profile.empty()) settings.profile = kDefaultProfile;
    if (!arguments.ranks.empty()) settings.ranks = arguments.ranks;
    settings.exact |= arguments.exact;
    settings.access |= arguments.access;
    arguments.pace.apply_to(settings);
    return launch(settings, arguments.program);
}

}  // namespace

void add_profile(Command& memplace) {
    const auto arguments = std::make_shared<ProfileArguments>();
    Command command = memplace.subcommand("profile", "Run a program and record what it allocates");
    command
        .option("-o,--output", arguments->directory,
                std::string("Where each process writes its file (default: ") + kDefaultProfile + ")")
        .shown_as("DIR");
    command.option("--ranks", arguments->ranks, "Profile only these MPI ranks, such as 0-3,8").shown_as("LIST");
    command.flag("--exact", arguments->exact, "Record every block, not a sample of the small ones");
    command.flag("--access", arguments->access, "Also sample who reads and writes each site's blocks");
    arguments->pace.declare(command);
    command.program(arguments->program);
    command.action([arguments] { return profile(*arguments); });
}

}  // namespace memplace::cli
