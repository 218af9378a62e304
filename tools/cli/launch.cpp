#include "tools/cli/launch.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstring>

#include "interposer/loader/obstacle.h"
#include "policy/base/argument_vector.h"
#include "policy/base/error.h"
#include "policy/plan/encoding.h"
#include "policy/plan/environment.h"
#include "policy/plan/variables.h"
#include "tools/cli/command.h"

namespace memplace::cli {
namespace {

constexpr int kExitCannotRun = 126;
constexpr int kExitNotFound = 127;
constexpr const char* kPreloadName = "libmemplace.so";

void prepend(const char* variable, const std::string& item) {
    const std::string old(plan::Environment(environ).get(variable));
    if ((old + ':').starts_with(item + ':')) return;
    setenv(variable, (old.empty() ? item : item + ':' + old).c_str(), 1);
}

std::string library_directory() {
    std::array<char, PATH_MAX> own_path{};
    const std::string directory =
        readlink("/proc/self/exe", own_path.data(), own_path.size() - 1) > 0 ? own_path.data() : "";
    return directory.substr(0, directory.rfind('/', directory.rfind('/') - 1)) + "/lib";
}

/// Ours comes first, so that an allocator that the user preloads becomes the next one.
void add_preload(const std::string& name) {
    const std::string directory = library_directory();
    const std::string library = directory + '/' + name;
    if (access(library.c_str(), R_OK) != 0) throw InputError("cannot read " + library + ": " + std::strerror(errno));
    if (library.find_first_of(":;") != std::string::npos) {
        throw InputError("the loader cannot preload " + library +
                         ", whose path has a colon or a semicolon; move memplace");
    }
    // LD_PRELOAD is split at spaces too, and has no way to escape one.
    const bool has_space = library.find(' ') != std::string::npos;
    if (has_space) prepend("LD_LIBRARY_PATH", directory);
    prepend("LD_PRELOAD", has_space ? name : library);
}

/// All that were built: each finds out at the program's first collective whether its MPI is the one in use.
void add_mpi_preloads() {
    bool any = false;
    for (const char* name : plan::kMpiPreloads) {
        if (access((library_directory() + '/' + name).c_str(), F_OK) != 0) continue;
        if (plan::Environment(environ).get("LD_PRELOAD").find(name) == std::string_view::npos) add_preload(name);
        any = true;
    }
    if (!any) throw InputError("--collectives needs a memplace that was built with Open MPI or MPICH");
}

}  // namespace

std::string find_program(const std::string& word) {
    return std::string(loader::find_program(word, plan::Environment(environ).get("PATH")).view());
}

int launch(const tools::Settings& settings, const std::vector<std::string>& program) {
    settings.export_to_environment();
    unsetenv(plan::kPlanVariable);  // inside another run, this one is a job of its own
    unsetenv(plan::kLedgerVariable);
    plan::Builder builder;
    if (const std::string warning = tools::compile(settings, builder); !warning.empty()) say(warning);
    const std::string text = builder.encoded();
    setenv(plan::kPlanVariable,
           (text.size() <= plan::kMaxInheritedText ? text : std::to_string(builder.plan().origin)).c_str(), 1);
    if (settings.collectives) add_mpi_preloads();
    add_preload(kPreloadName);

    const std::vector<char*> words = argument_vector(program);
    if (const char* obstacle = loader::obstacle_to_preload(find_program(program[0]).c_str(), words.data(), environ)) {
        const std::string problem = program[0] + ' ' + obstacle;
        if (settings.strict) throw InputError(problem + "; stopping, as --strict asks");
        if (plan::Environment(environ).is_first_rank()) say(problem);
    }
    execvp(words[0], words.data());
    const int error = errno;
    say("cannot run " + program[0] + ": " + std::strerror(error));
    return error == ENOENT ? kExitNotFound : kExitCannotRun;
}

}  // namespace memplace::cli
