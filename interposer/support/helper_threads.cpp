#include "interposer/support/helper_threads.h"

#include <pthread.h>
#include <sys/prctl.h>

#include "interposer/base/chain.h"
#include "interposer/os/aside.h"
#include "interposer/os/clock.h"
#include "interposer/os/file.h"
#include "interposer/os/message.h"
#include "interposer/os/process.h"
#include "interposer/os/signal.h"
#include "interposer/support/lock.h"
#include "interposer/support/metadata.h"

namespace memplace::helper_threads {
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
    return helper.process == os::process_id() && (helper.thread == 0 || os::thread_exists(helper.thread));
}

bool has_helpers() {
    for (const HelperStart& helper : helpers) {
        if (is_alive(helper)) return true;
    }
    return false;
}

/// Nothing without /proc.
std::optional<unsigned> count_programs_threads_but(pid_t ignored) {
    const pid_t process = os::process_id();
    std::optional<unsigned> found;
    os::run_with_own_descriptors([&] {
        unsigned count = 0;
        const pid_t self = os::thread_id();
        const bool is_listed = os::for_each_thread(process, [&](pid_t thread) {
            if (thread != ignored && thread != self && !is_one(process, thread)) ++count;
        });
        if (is_listed) found = count;
    });
    return found;
}

void* run_helper(void* start) {
    static_cast<HelperStart*>(start)->thread = os::thread_id();
    enrol();
    return static_cast<HelperStart*>(start)->body(static_cast<HelperStart*>(start)->argument);
}

}  // namespace

void enrol() {
    os::call(SYS_prctl, PR_SET_NAME, kHelperName);
    be_patient_with_forks();
}

bool is_one(pid_t process, pid_t thread) {
    std::array<char, 16> name{};
    const os::File file((Text<255>() << "/proc/" << process << "/task/" << thread << "/comm").c_str(),
                        os::File::Mode::kRead);
    return std::string_view(name.data(), file.read_at(0, name.data(), name.size())).starts_with(kHelperName);
}

bool must_end() {
    if (helpers_are_dismissed) return true;
    if (os::main_thread_runs()) return false;
    const std::optional<unsigned> others = count_programs_threads_but(os::process_id());
    static constinit std::atomic<bool> has_said{false};
    if (!others && !has_said.exchange(true)) {
        os::say(
            "the main thread has ended, and /proc cannot be read to tell when the others do; our helper threads end "
            "now, so nothing more is replicated or migrated, and the summary waits for the end");
    }
    return others.value_or(0) == 0;
}

bool dismiss() {
    constexpr Nanoseconds kLongestWait = 30 * kSecond;
    if (!has_helpers() || count_programs_threads_but(os::thread_id()).value_or(0) != 0) return false;
    helpers_are_dismissed = true;
    // It looks twice, since a helper may start another just before it ends.
    for (const Nanoseconds deadline = os::now() + kLongestWait; os::now() < deadline; os::sleep(kMillisecond)) {
        if (!has_helpers() && !has_helpers()) break;  // NOLINT(misc-redundant-expression)
    }
    helpers_are_dismissed = false;
    return true;
}

bool start(void* (*body)(void*), void* argument) {
    const os::KeepErrno keep;
    // glibc's own signals must stay open, or setuid would wait for this thread for ever: so its call, not the kernel's.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_attr_t detached;
    pthread_attr_init(&detached);
    pthread_attr_setdetachstate(&detached, PTHREAD_CREATE_DETACHED);
    pthread_t thread{};
    auto* helper = metadata::create<HelperStart>(body, argument, os::process_id(), 0, nullptr);
    const bool started = helper != nullptr && os::next_pthread_create(&thread, &detached, run_helper, helper) == 0;
    if (started) helpers.add(*helper);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    pthread_attr_destroy(&detached);
    return started;
}

}  // namespace memplace::helper_threads
