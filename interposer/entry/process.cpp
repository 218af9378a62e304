// The events of a process's life that concern us. dlopen has only a guard: it looks at who calls it, for $ORIGIN.

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>

#include "interposer/entry/cxx_runtime.h"
#include "interposer/entry/export.h"
#include "interposer/entry/guards/guards.h"
#include "interposer/entry/mappings.h"
#include "interposer/entry/sanitizers.h"
#include "interposer/entry/signals.h"
#include "interposer/features/replica/feature.h"
#include "interposer/job/handover.h"
#include "interposer/job/this_thread.h"
#include "interposer/observe/signals/signals.h"
#include "interposer/os/next_definition.h"
#include "interposer/runtime/lifecycle.h"
#include "interposer/runtime/next.h"

namespace {

using memplace::job::before_exec;
using memplace::os::NextDefinition;

constinit NextDefinition<pid_t()> next_fork{"fork"};
constinit NextDefinition<int(const char*, char* const*, char* const*)> next_execve{"execve"};
constinit NextDefinition<int(const char*, char* const*)> next_execv{"execv"};
constinit NextDefinition<int(const char*, char* const*)> next_execvp{"execvp"};

[[gnu::constructor]] void on_load(int /*count*/, char** arguments) {
    memplace::entry::note_program_has_started();
    next_fork.get();
    next_execve.get();  // now, since a child of vfork must not ask the loader
    next_execv.get();
    next_execvp.get();
    memplace::entry::look_up_signal_calls();
    memplace::runtime::start(arguments);
    memplace::signals::recover();  // from the constructors that have run since an early start
    {
        const memplace::job::Busy busy;  // what the loader allocates for us is not the program's
        memplace::entry::examine_operators();
        memplace::entry::prepare_guards();
        memplace::entry::prepare_mapping_entries();
    }
    memplace::runtime::start_helpers();
}

[[gnu::destructor]] void on_normal_exit() {
    memplace::runtime::finish();
}

[[noreturn]] void finish_and_exit(int status) {
    memplace::runtime::finish();
    memplace::runtime::next.exit(status);
    __builtin_unreachable();
}

}  // namespace

extern "C" {

// Shells and the workers of process pools end this way, without destructors.
MEMPLACE_EXPORT void _exit(int status) {
    finish_and_exit(status);
}
MEMPLACE_EXPORT void _Exit(int status) noexcept {
    finish_and_exit(status);
}

// A library's constructor may fork before ours runs. The child must then join this process's job, not start its own.
MEMPLACE_EXPORT pid_t fork() noexcept {
    memplace::runtime::start_early(memplace::address_of(__builtin_return_address(0)));
    return next_fork();
}

// These are the exec calls that shells, launchers and wrappers use.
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

MEMPLACE_EXPORT int dlclose(void* handle) noexcept {
    int result = 0;
    memplace::features::Replication::while_unloading([&] {
        result = memplace::runtime::next.dlclose(handle);
        memplace::runtime::after_dlclose();
    });
    memplace::entry::forget_late_definitions();
    return result;
}

/// The start-up code of nearly every library calls this if it exists, before the library's constructors.
MEMPLACE_EXPORT void __gmon_start__() {  // NOLINT(*-reserved-identifier,*-naming)
    memplace::runtime::after_load(memplace::address_of(__builtin_return_address(0)));
}

/// What memplace/marks.h looks for.
MEMPLACE_EXPORT void memplace_mark(int is_iteration, const char* phase) {
    memplace::runtime::mark(is_iteration != 0, phase);
}

MEMPLACE_EXPORT memplace::features::CollectivesLink memplace_collectives_link() {
    return memplace::runtime::collectives_link();
}

}  // extern "C"
