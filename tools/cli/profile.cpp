// memplace profile: runs a program and records what it allocates.

#include "policy/base/error.h"
#include "tools/cli/commands.h"
#include "tools/cli/launch.h"

namespace memplace::cli {
namespace {

constexpr const char* kDefaultProfile = "memplace-profile";

struct ProfileArguments {
    std::string directory;
    std::string ranks;
    std::string iteration;
    bool exact = false;
    bool access = false;
    std::vector<std::string> program;
};

int profile(const ProfileArguments& arguments) {
    if (arguments.access) throw InputError("--access is not supported in this release");
    if (!arguments.iteration.empty()) throw InputError("--iteration is not supported in this release");
    tools::Settings settings = tools::Settings::from_environment();
    if (!arguments.directory.empty()) settings.profile = arguments.directory;
    if (settings.profile.empty()) settings.profile = kDefaultProfile;
    if (!arguments.ranks.empty()) settings.ranks = arguments.ranks;
    settings.exact |= arguments.exact;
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
    command.flag("--access", arguments->access, "Not supported in this release");
    command.option("--iteration", arguments->iteration, "Not supported in this release").shown_as("FUNCTION");
    command.program(arguments->program);
    command.action([arguments] { return profile(*arguments); });
}

}  // namespace memplace::cli
