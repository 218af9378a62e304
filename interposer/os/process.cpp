#include "interposer/os/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/utsname.h>

#include "interposer/os/clock.h"
#include "interposer/os/signal.h"
#include "interposer/os/syscall.h"
#include "policy/base/fields.h"
#include "policy/base/hash.h"
#include "policy/match/glob.h"

namespace memplace::os {
namespace {

/// Calls `each` with the names in a folder that are numbers.
bool for_each_number_in(const char* path, Callback<int> each) {
    const long folder = call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) return false;
    alignas(dirent64) std::array<char, 512> buffer;
    for (long size = 0; (size = call(SYS_getdents64, folder, buffer.data(), buffer.size())) > 0;) {
        for (const char* next = buffer.data(); next < buffer.data() + size;) {
            const auto* entry = reinterpret_cast<const dirent64*>(next);
            if (entry->d_name[0] != '.') each(static_cast<int>(number_in(entry->d_name)));
            next += entry->d_reclen;
        }
    }
    call(SYS_close, folder);
    return true;
}

}  // namespace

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

// A main thread that has ended is still listed. But it has no executable, nor the list that libc gives each thread.
bool main_thread_runs() {
    char letter = 0;
    if (call(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", &letter, 1) >= 0) return true;
    void* list = nullptr;
    std::size_t size = 0;
    return call(SYS_get_robust_list, process_id(), &list, &size) == 0 && list != nullptr;
}

bool await_end_of(pid_t thread, Nanoseconds longest) {
    constexpr Nanoseconds kPollInterval = 20'000;
    for (Nanoseconds waited = 0; thread_exists(thread); waited += kPollInterval) {
        if (waited >= longest) return false;
        sleep(kPollInterval);
    }
    return true;
}

bool for_each_thread(pid_t process, Callback<pid_t> each) {
    return for_each_number_in((Text<255>() << "/proc/" << process << "/task").c_str(), each);
}

bool has_descriptor_for(std::string_view link) {
    bool found = false;
    for_each_number_in("/proc/self/fd", [&](int number) {
        std::array<char, 64> target;
        const long size = call(SYS_readlinkat, AT_FDCWD, (Text<31>() << "/proc/self/fd/" << number).c_str(),
                               target.data(), target.size());
        found |= size > 0 && std::string_view(target.data(), static_cast<std::size_t>(size)) == link;
    });
    return found;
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

void sleep(Nanoseconds duration) {
    timespec left = as_timespec(duration);
    call(SYS_nanosleep, &left, &left);
}

void exit_now(int status) {
    for (;;) call(SYS_exit_group, status);
}

BlockedSignals::BlockedSignals() {
    const std::uint64_t all = ~vital_signals();
    call(SYS_rt_sigprocmask, SIG_BLOCK, &all, &before_, sizeof all);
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
