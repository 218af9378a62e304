#include "interposer/os/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/utsname.h>

#include "interposer/os/aside.h"
#include "interposer/base/chain.h"
#include "interposer/os/clock.h"
#include "interposer/os/file.h"
#include "interposer/support/lock.h"
#include "interposer/os/message.h"
#include "interposer/support/metadata.h"
#include "interposer/os/signal.h"
#include "interposer/os/syscall.h"
#include "policy/base/fields.h"
#include "policy/base/hash.h"
#include "policy/match/glob.h"

namespace memplace::os {
namespace {

constexpr const char* kHelperName = "memplace-helper";

struct HelperStart {
    void* (*body)(void*);
    void* argument;
    pid_t process;
    std::atomic<pid_t> thread;  ///< 0 until it runs
    HelperStart* next;
};
constinit Chain<HelperStart> helpers;
constinit std::atomic<bool> helpers_are_dismissed{false};

bool is_alive(const HelperStart& helper) {
    return helper.process == process_id() && (helper.thread == 0 || thread_exists(helper.thread));
}

bool has_helpers() {
    for (const HelperStart& helper : helpers) {
        if (is_alive(helper)) return true;
    }
    return false;
}

/// Nothing without /proc.
std::optional<unsigned> count_programs_threads_but(pid_t ignored) {
    const pid_t process = process_id();
    std::optional<unsigned> found;
    run_with_own_descriptors([&] {
        unsigned count = 0;
        const pid_t self = thread_id();
        const bool is_listed = for_each_thread(process, [&](pid_t thread) {
            if (thread != ignored && thread != self && !is_helper_thread(process, thread)) ++count;
        });
        if (is_listed) found = count;
    });
    return found;
}

/// A main thread that has ended is still listed. But it has no executable, nor the list that libc gives each thread.
bool main_thread_runs() {
    char letter = 0;
    if (call(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", &letter, 1) >= 0) return true;
    void* list = nullptr;
    std::size_t size = 0;
    return call(SYS_get_robust_list, process_id(), &list, &size) == 0 && list != nullptr;
}

void* run_helper(void* start) {
    static_cast<HelperStart*>(start)->thread = thread_id();
    act_as_helper();
    return static_cast<HelperStart*>(start)->body(static_cast<HelperStart*>(start)->argument);
}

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

void act_as_helper() {
    call(SYS_prctl, PR_SET_NAME, kHelperName);
    be_patient_with_forks();
}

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

bool is_helper_thread(pid_t process, pid_t thread) {
    std::array<char, 16> name{};
    const File file((Text<255>() << "/proc/" << process << "/task/" << thread << "/comm").c_str(), File::Mode::kRead);
    return std::string_view(name.data(), file.read_at(0, name.data(), name.size())).starts_with(kHelperName);
}

bool is_last_thread() {
    if (helpers_are_dismissed) return true;
    if (main_thread_runs()) return false;
    const std::optional<unsigned> others = count_programs_threads_but(process_id());
    static constinit std::atomic<bool> has_said{false};
    if (!others && !has_said.exchange(true)) {
        say("the main thread has ended, and /proc cannot be read to tell when the others do; our helper threads end "
            "now, so nothing more is replicated or migrated, and the summary waits for the end");
    }
    return others.value_or(0) == 0;
}

bool dismiss_helpers() {
    constexpr Nanoseconds kLongestWait = 30 * kSecond;
    if (!has_helpers() || count_programs_threads_but(thread_id()).value_or(0) != 0) return false;
    helpers_are_dismissed = true;
    // It looks twice, since a helper may start another just before it ends.
    for (const Nanoseconds deadline = now() + kLongestWait; now() < deadline; sleep(kMillisecond)) {
        if (!has_helpers() && !has_helpers()) break;  // NOLINT(misc-redundant-expression)
    }
    helpers_are_dismissed = false;
    return true;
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

bool start_thread(void* (*body)(void*), void* argument) {
    const KeepErrno keep;
    // glibc's own signals must stay open, or setuid would wait for this thread for ever: so its call, not the kernel's.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_attr_t detached;
    pthread_attr_init(&detached);
    pthread_attr_setdetachstate(&detached, PTHREAD_CREATE_DETACHED);
    pthread_t thread{};
    auto* start = create<HelperStart>(body, argument, process_id(), 0, nullptr);
    const bool started = start != nullptr && next_pthread_create(&thread, &detached, run_helper, start) == 0;
    if (started) helpers.add(*start);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    pthread_attr_destroy(&detached);
    return started;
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
