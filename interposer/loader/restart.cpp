#include "interposer/loader/restart.h"

#include <alloca.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <cstring>

#include "interposer/base/text.h"
#include "interposer/os/syscall.h"
#include "policy/match/glob.h"
#include "policy/plan/environment.h"

extern "C" void* __libc_stack_end;  // NOLINT(*-reserved-identifier,*-naming)

namespace memplace::loader {
namespace {

constexpr std::string_view kPreloadVariable = "LD_PRELOAD";

// The name that the program was started by, so that it keeps it; but for a script, its interpreter.
const char* program_to_restart(std::array<char, PATH_MAX>& room) {
    const auto* const started = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
    struct stat named{};
    struct stat running{};
    const bool is_script = os::call(SYS_newfstatat, AT_FDCWD, "/proc/self/exe", &running, 0) == 0 &&
                           (os::call(SYS_newfstatat, AT_FDCWD, started, &named, 0) < 0 ||
                            named.st_dev != running.st_dev || named.st_ino != running.st_ino);
    if (!is_script) return started;
    room[static_cast<std::size_t>(
        std::max(os::call(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", room.data(), room.size() - 1), 0L))] = '\0';
    return room.data();
}

/// `preloads` is the whole new entry of the environment.
void restart(char** arguments, char** environment, const char* preloads) {
    // A program that was started as an argument of the loader has lost the loader's own arguments.
    if (getauxval(AT_BASE) == 0) return;
    std::size_t count = 0;
    while (environment[count] != nullptr) ++count;
    auto** const variables = static_cast<const char**>(alloca((count + 2) * sizeof(char*)));
    const char** next = variables;
    for (const char* entry : std::span(environment, count)) {
        if (!plan::Environment::sets(entry, kPreloadVariable)) *next++ = entry;
    }
    *next++ = preloads;
    *next = nullptr;
    std::array<char, PATH_MAX> path;
    os::call(SYS_execve, program_to_restart(path), arguments, variables);
}

/// The kernel leaves the count of the arguments at the top of the stack, then the arguments, then the variables.
std::span<char*> first_arguments() {
    auto* const count = static_cast<std::size_t*>(__libc_stack_end);
    return {reinterpret_cast<char**>(count + 1), *count};
}

}  // namespace

bool preloads(std::string_view name) {
    return plan::Environment(environ).get(kPreloadVariable).find(name) != std::string_view::npos;
}

void restart_with_preloads(char** arguments, std::span<const char* const> files) {
    static const char here = 0;
    Dl_info self{};
    std::array<char, PATH_MAX> path{};
    if (dladdr(&here, &self) == 0 || realpath(self.dli_fname, path.data()) == nullptr) return;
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
    if (!list.overflowed() && list.view().size() != unchanged) restart(arguments, environ, list.c_str());
}

void restart_without_preloads(std::string_view name) {
    Text<4 * PATH_MAX> list;
    list << kPreloadVariable << '=';
    bool has_dropped = false;
    for (std::string_view rest = plan::Environment(first_environment()).get(kPreloadVariable); !rest.empty();) {
        const std::string_view entry(rest.begin(), rest.begin() + std::min(rest.find_first_of(": "), rest.size()));
        rest.remove_prefix(std::min(entry.size() + 1, rest.size()));
        const bool is_dropped = match::base_name(entry).starts_with(name);
        if (!is_dropped) list << (list.view().ends_with('=') ? "" : ":") << entry;
        has_dropped |= is_dropped;
    }
    if (has_dropped && !list.overflowed()) restart(first_arguments().data(), first_environment(), list.c_str());
}

char** first_environment() {
    return first_arguments().data() + first_arguments().size() + 1;
}

}  // namespace memplace::loader
