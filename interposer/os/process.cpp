#include "interposer/os/process.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "interposer/os/clock.h"
#include "interposer/os/signal.h"
#include "interposer/os/syscall.h"
#include "policy/base/hash.h"
#include "policy/match/glob.h"

namespace memplace::os {

pid_t process_id() {
    return static_cast<pid_t>(call(SYS_getpid));
}
pid_t parent_id() {
    return static_cast<pid_t>(call(SYS_getppid));
}
pid_t thread_id() {
    return static_cast<pid_t>(call(SYS_gettid));
}
bool thread_exists(pid_t thread) {
    return call(SYS_tgkill, process_id(), thread, 0) != -ESRCH;
}

bool is_last_thread() {
    // A main thread that has ended is still listed, but has no executable. The directory links to each thread, to
    // itself and from its parent.
    char letter = 0;
    struct stat tasks{};
    if (call(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", &letter, 1) >= 0) return false;
    return call(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &tasks, 0) < 0 || tasks.st_nlink <= 4;
}

Text<64> host_name() {
    utsname names{};
    call(SYS_uname, &names);
    return Text<64>() << names.nodename;
}

std::string_view program_name() {
    const KeepErrno keep;
    const auto* path = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
    return path == nullptr ? "program" : match::base_name(path);
}

bool is_privileged() {
    const KeepErrno keep;
    return getauxval(AT_SECURE) != 0;
}

std::uint64_t random_seed() {
    const int on_the_stack = 0;
    return Hash().add(now()).add(static_cast<std::uint64_t>(thread_id())).add(address_of(&on_the_stack)).value();
}

Node current_node() {
    unsigned node = 0;
    call(SYS_getcpu, 0, &node, 0);
    return node % kMaxNodes;
}

void sleep(Nanoseconds duration) {
    timespec left{static_cast<time_t>(duration / kSecond), static_cast<long>(duration % kSecond)};
    call(SYS_nanosleep, &left, &left);
}

void exit_now(int status) {
    for (;;) call(SYS_exit_group, status);
}

bool start_thread(void* (*body)(void*), void* argument) {
    const KeepErrno keep;
    // glibc's own signals must stay open, or setuid would wait for this thread for ever: so its call, not the kernel's.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread{};
    const bool started = next_pthread_create(&thread, nullptr, body, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (started) pthread_detach(thread);
    return started;
}

BlockedSignals::BlockedSignals() {
    const std::uint64_t all = ~vital_signals();
    call(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before_, sizeof all);
}

BlockedSignals::~BlockedSignals() {
    call(SYS_rt_sigprocmask, SIG_SETMASK, &before_, 0, sizeof before_);
}

void BlockedSignals::swallow(int signal) const {
    const std::uint64_t set = std::uint64_t{1} << (signal - 1);
    const timespec no_wait{};
    call(SYS_rt_sigtimedwait, &set, 0, &no_wait, sizeof set);
}

}  // namespace memplace::os
