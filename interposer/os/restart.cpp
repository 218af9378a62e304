#include "interposer/os/restart.h"

#include <alloca.h>
#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <cstring>

#include "interposer/os/text.h"
#include "policy/plan/environment.h"

namespace memplace::os {
namespace {

constexpr std::string_view kPreloadVariable = "LD_PRELOAD";

// The name that the program was started by, so that it keeps it; but for a script, its interpreter.
const char* program_to_restart(std::array<char, PATH_MAX>& room) {
    const auto* const started = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
    struct stat named{};
    struct stat running{};
    if (stat(started, &named) == 0 && stat("/proc/self/exe", &running) == 0 && named.st_dev == running.st_dev &&
        named.st_ino == running.st_ino) {
        return started;
    }
    return realpath("/proc/self/exe", room.data()) == nullptr ? "" : room.data();
}

}  // namespace

bool preloads(std::string_view name) {
    return plan::Environment(environ).get(kPreloadVariable).find(name) != std::string_view::npos;
}

void restart_with_preloads(char** arguments, std::span<const char* const> files) {
    static const char here = 0;
    Dl_info self{};
    std::array<char, PATH_MAX> path{};
    // A program that was started as an argument of the loader has lost the loader's own arguments.
    if (getauxval(AT_BASE) == 0 || dladdr(&here, &self) == 0 || realpath(self.dli_fname, path.data()) == nullptr)
        return;
    const std::string_view directory(path.data(), std::strrchr(path.data(), '/') + 1);

    Text<4 * PATH_MAX> list;
    list << kPreloadVariable << '=' << plan::Environment(environ).get(kPreloadVariable);
    const std::size_t unchanged = list.view().size();
    for (const char* file : files) {
        const Path library = Path() << directory << file;
        // LD_PRELOAD is split at spaces. With one in the path, we too were found through LD_LIBRARY_PATH.
        if (access(library.c_str(), R_OK) == 0)
            list << ':' << (directory.find(' ') == std::string_view::npos ? library.view() : file);
    }
    if (list.overflowed() || list.view().size() == unchanged) return;

    std::size_t count = 0;
    while (environ[count] != nullptr) ++count;
    auto** const variables = static_cast<char**>(alloca((count + 2) * sizeof(char*)));
    char** next = variables;
    for (char* entry : std::span(environ, count)) {
        if (!plan::Environment::sets(entry, kPreloadVariable)) *next++ = entry;
    }
    *next++ = const_cast<char*>(list.c_str());
    *next = nullptr;
    execve(program_to_restart(path), arguments, variables);
}

}  // namespace memplace::os
