#include "interposer/os/aside.h"

#include <alloca.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <ucontext.h>

#include <algorithm>

#include "interposer/os/file.h"
#include "interposer/os/memory.h"
#include "interposer/os/proc.h"
#include "interposer/os/process.h"
#include "interposer/os/syscall.h"
#include "policy/plan/environment.h"

namespace memplace::os {
namespace {

constexpr Bytes kSpareStackSize = 2 * kMiB;
constexpr Bytes kChildStackSize = 256 * kKiB;

/// Slurm adds up the resident memory of a job's processes, also of those that share it. From this size on that matters.
constexpr Bytes kLargeProcess = 128 * kMiB;

constinit std::array<char, PATH_MAX + 1> helper_path{};

/// Lies at the bottom of a spare stack, since it is too large for the caller's.
struct Switch {
    ucontext_t caller;
    ucontext_t spare;
    const Callback<>* work;
};

void enter_spare_stack(unsigned high, unsigned low) {  // makecontext passes only ints
    (*reinterpret_cast<Switch*>(Address{high} << 32 | low)->work)();
}

/// Returns once the child has ended or become another program. Signals are blocked.
pid_t start_child(Callback<> work, int flags) {
    const Range stack = map(kChildStackSize);
    if (stack.empty()) return -1;
    const auto enter = [](void* argument) {
        (*static_cast<Callback<>*>(argument))();
        return 0;
    };
    const pid_t child = clone(enter, reinterpret_cast<void*>(stack.end), CLONE_VM | CLONE_VFORK | flags, &work);
    unmap(stack);
    return child;
}

int wait_for(pid_t child) {
    int status = 0;
    const bool ended = child > 0 && call(SYS_wait4, child, &status, __WALL, 0) == child;
    return ended && WIFEXITED(status) ? WEXITSTATUS(status) : Helper::kDidNotRun;
}

/// Whether orphans among our descendants become this process's children.
bool adopts_orphans() {
    int is_subreaper = 0;
    return process_id() == 1 || call(SYS_prctl, PR_GET_CHILD_SUBREAPER, &is_subreaper) < 0 || is_subreaper != 0;
}

/// Returns how much has come when the pipe is closed or `into` is full.
Bytes drain(int pipe, std::span<char> into) {
    Bytes size = 0;
    for (long count = 0; (count = call(SYS_read, pipe, into.data() + size, into.size() - size)) > 0;)
        size += static_cast<Bytes>(count);
    return size;
}

[[noreturn]] void become_helper(std::span<const char* const> arguments, int output) {
    std::size_t variables = 0;
    while (environ != nullptr && environ[variables] != nullptr) ++variables;
    const Bytes size = (arguments.size() + variables + 3) * sizeof(char*);
    if (size < kChildStackSize / 2) {
        auto** words =
            static_cast<const char**>(std::memset(alloca(size), 0, size));  // a mapping would outlive the exec
        words[0] = helper_path.data();
        const char** environment = std::ranges::copy(arguments, words + 1).out + 1;
        std::copy_if(environ, environ + variables, environment,
                     [](const char* entry) { return !plan::Environment::sets(entry, "LD_PRELOAD"); });
        const long kept =
            output == STDOUT_FILENO ? call(SYS_fcntl, output, F_SETFD, 0) : call(SYS_dup3, output, STDOUT_FILENO, 0);
        if (kept >= 0) call(SYS_execve, helper_path.data(), words, environment);
    }
    exit_now(Helper::kDidNotRun);
}

}  // namespace

bool SpareStack::run(Callback<> work) {
    if (memory_.empty()) {
        memory_ = map(kSpareStackSize);
        if (memory_.empty()) return false;
        advise_huge_pages(memory_, false);
    }
    const KeepErrno keep;
    const BlockedSignals blocked;
    auto* contexts = static_cast<Switch*>(memory_.data());
    contexts->work = &work;
    getcontext(&contexts->spare);
    contexts->spare.uc_stack = {.ss_sp = contexts + 1, .ss_size = memory_.size() - sizeof(Switch)};
    contexts->spare.uc_link = &contexts->caller;
    makecontext(&contexts->spare, reinterpret_cast<void (*)()>(enter_spare_stack), 2,
                static_cast<unsigned>(memory_.begin >> 32), static_cast<unsigned>(memory_.begin));
    return swapcontext(&contexts->caller, &contexts->spare) == 0;
}

bool run_with_own_descriptors(Callback<> work) {
    const KeepErrno keep;
    const BlockedSignals blocked;
    const pid_t thread = start_child(work, CLONE_THREAD | CLONE_SIGHAND);
    if (thread < 0) return false;
    // The program may need to be without it at once, as for unshare.
    await_end_of(thread, 50 * kMillisecond);
    return true;
}

/// Followed by the output. It lies in shared memory, since emulators run our children as plain forks.
struct Helper::Result {
    int status = kDidNotRun;
    Bytes size = 0;
};

Helper::Helper(std::span<const char* const> arguments, Bytes most_output)
    : memory_(map_shared(sizeof(Result) + most_output)) {
    if (memory_.empty()) return;
    auto* result = new (memory_.data()) Result;
    const std::span output(reinterpret_cast<char*>(result + 1), most_output);
    // An exec gives a process SIGCHLD as its exit signal, so the helper is a child of our child, not of the program.
    // Our child has no exit signal, so the program's own waits pass it over.
    const auto start_helper = [&](int pipe) {
        const std::array<long, 4> default_action{};
        call(SYS_rt_sigaction, SIGCHLD, default_action.data(), 0, sizeof(std::uint64_t));
        return start_child([&] { become_helper(arguments, pipe); }, SIGCHLD);
    };
    const auto collect = [&] {
        std::array<int, 2> pipe{};
        if (call(SYS_pipe2, pipe.data(), 0) < 0) return;
        const pid_t helper = start_helper(pipe[1]);
        call(SYS_close, pipe[1]);
        result->size = drain(pipe[0], output);
        if (result->size == most_output && helper > 0) call(SYS_kill, helper, SIGKILL);
        result->status = wait_for(helper);
    };
    // Our child shares the program's memory, so in a large process it ends at once, and a thread takes the output.
    const auto collect_from_orphan = [&] {
        std::array<int, 2> pipe{};
        if (call(SYS_pipe2, pipe.data(), O_CLOEXEC) < 0) return;
        result->status = wait_for(start_child([&] { start_helper(pipe[1]); }, 0));
        call(SYS_close, pipe[1]);
        result->size = drain(pipe[0], output);
    };
    if (resident_bytes() >= kLargeProcess && !adopts_orphans() && run_with_own_descriptors(collect_from_orphan)) return;
    const KeepErrno keep;
    const BlockedSignals blocked;
    pid_t child = start_child(collect, 0);
    if (child < 0 && errno == EINVAL) child = start_child(collect, SIGCHLD);  // qemu-user takes no other exit signal
    wait_for(child);
}

Helper::~Helper() {
    unmap(memory_);
}

void Helper::locate() {
    Path library;  // as the kernel names it, so with links resolved
    mapped_file(reinterpret_cast<Address>(&enter_spare_stack), library);
    Dl_info loaded{};
    if (library.view().empty() && dladdr(&helper_path, &loaded) != 0) library << loaded.dli_fname;
    library.truncate(library.view().rfind('/') + 1);
    std::ranges::copy((library << "../bin/memplace").view(), helper_path.begin());
}

const char* Helper::path() {
    return helper_path.data();
}

int Helper::status() const {
    return memory_.empty() ? kDidNotRun : static_cast<Result*>(memory_.data())->status;
}

std::string_view Helper::output() const {
    const auto* result = static_cast<const Result*>(memory_.data());
    return status() == 0 ? std::string_view(reinterpret_cast<const char*>(result + 1), result->size) : "";
}

}  // namespace memplace::os
