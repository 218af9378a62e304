#include "interposer/entry/exec.h"

#include <unistd.h>

#include "interposer/entry/export.h"
#include "interposer/job/handover.h"
#include "interposer/os/next_definition.h"

namespace {

using memplace::job::before_exec;
using memplace::os::NextDefinition;

constinit NextDefinition<int(const char*, char* const*, char* const*)> next_execve{"execve"};
constinit NextDefinition<int(const char*, char* const*)> next_execv{"execv"};
constinit NextDefinition<int(const char*, char* const*)> next_execvp{"execvp"};

}  // namespace

void memplace::entry::look_up_exec_calls() {
    next_execve.get();
    next_execv.get();
    next_execvp.get();
}

extern "C" {

MEMPLACE_EXPORT int execve(const char* path, char* const* arguments, char* const* environment) noexcept {
    before_exec(path, false, arguments, environment);
    return next_execve(path, arguments, environment);
}

MEMPLACE_EXPORT int execv(const char* path, char* const* arguments) noexcept {
    before_exec(path, false, arguments, environ);
    return next_execv(path, arguments);
}

MEMPLACE_EXPORT int execvp(const char* file, char* const* arguments) noexcept {
    before_exec(file, true, arguments, environ);
    return next_execvp(file, arguments);
}

}  // extern "C"
