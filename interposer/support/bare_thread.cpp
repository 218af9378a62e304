#include "interposer/support/bare_thread.h"

#include <sched.h>

#include <algorithm>
#include <ctime>

#include "interposer/os/descriptors.h"
#include "interposer/os/memory.h"
#include "interposer/os/process.h"
#include "interposer/os/syscall.h"
#include "interposer/support/helper_threads.h"
#include "interposer/support/lock.h"

namespace memplace {
namespace {

constexpr Bytes kBareStackSize = 256 * kKiB;
/// As pthread_create passes them, since emulators and valgrind take no others.
constexpr int kThreadFlags =
    CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM | CLONE_SETTLS;

/// errno and our own thread-locals lie at fixed distances from the thread pointer, and all start as zeroes. This is how
/// many bytes of zeroes it needs on each side.
Bytes reach_of_thread_pointer() {
    const Address pointer = address_of(__builtin_thread_pointer());
    const auto distance = [&](const void* variable) {
        return std::max(pointer, address_of(variable)) - std::min(pointer, address_of(variable));
    };
    return round_up(std::max(distance(&errno), distance(one_thread_local())), os::page_size()) + 4 * os::page_size();
}

}  // namespace

os::Error BareThread::start(Body body, void* argument) {
    const os::KeepErrno keep;
    const Bytes reach = reach_of_thread_pointer();
    if (memory_.empty()) {
        memory_ = os::map(kBareStackSize + 2 * reach);
        if (memory_.empty()) return ENOMEM;
        os::advise_huge_pages(memory_, false);
    }
    auto* thread_pointer = reinterpret_cast<Address*>(memory_.end - reach);
    *thread_pointer = address_of(thread_pointer);  // x86-64 reads it from there
    body_ = body;
    argument_ = argument;
    must_stop_ = false;
    started_.close();

    const std::uint64_t all = ~std::uint64_t{0};
    std::uint64_t before = 0;
    if (const os::Error error = os::error_of(os::call(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all)))
        return error;
    void* stack = reinterpret_cast<void*>(memory_.begin + kBareStackSize);
    const pid_t id = clone(enter, stack, kThreadFlags, this, nullptr, thread_pointer, nullptr);
    const os::Error error = id < 0 ? errno : 0;
    os::call(SYS_rt_sigprocmask, SIG_SETMASK, &before, 0, sizeof before);
    if (error != 0) return error;

    // Until it has shed its copies of the descriptors, a file that the program closes would keep its lock.
    while (!started_.await(kSecond)) continue;
    id_ = id;
    if (start_error_ != 0) stop();
    return start_error_;
}

int BareThread::enter(void* self) {
    auto& thread = *static_cast<BareThread*>(self);
    helper_threads::enrol();
    const os::Error error = thread.start_error_ = os::take_own_descriptors();
    thread.started_.open();
    if (error == 0) thread.body_(thread.argument_);
    return 0;
}

void BareThread::stop() {
    if (!is_running()) return;
    must_stop_ = true;
    wake();
    if (!os::await_end_of(id_, 10 * kSecond)) memory_ = {};
    id_ = 0;
}

void BareThread::sleep(Nanoseconds longest) {
    if (!must_stop_ && alarm_.await(longest)) alarm_.close();
}

Nanoseconds BareThread::now() {
    timespec time{};
    os::call(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
    return static_cast<Nanoseconds>(time.tv_sec) * kSecond + static_cast<Nanoseconds>(time.tv_nsec);
}

}  // namespace memplace
