#include "interposer/support/lock.h"

#include <linux/futex.h>

#include <algorithm>
#include <array>

#include "interposer/os/clock.h"
#include "interposer/os/memory.h"
#include "interposer/os/process.h"
#include "interposer/os/syscall.h"
#include "policy/base/hash.h"

namespace memplace {
namespace {

constexpr Nanoseconds kWaitForFork = 20 * kMillisecond;
constexpr Nanoseconds kPatientWaitForFork = 5 * kSecond;
constexpr Nanoseconds kWaitForThreads = 2 * kSecond;
constexpr Nanoseconds kPollInterval = 50'000;

/// Counts the threads that hold or await a lock. There are several, so that threads seldom share a cache line.
struct alignas(64) Door {
    std::atomic<int> inside{0};
};
constexpr unsigned kDoorBits = 6;
constinit std::array<Door, 1U << kDoorBits> doors;
constinit std::atomic<int> forks_under_way{0};
constinit std::atomic<bool> gate_breached{false};

constinit thread_local unsigned locks_held = 0;
constinit thread_local bool is_forking = false;
constinit thread_local bool is_patient = false;

Door& own_door() {
    return doors[slot_of(address_of(&locks_held), kDoorBits)];
}

bool gate_closed() {
    return forks_under_way.load() > 0 && !is_forking && !gate_breached.load();
}

bool anyone_inside() {
    return std::ranges::any_of(doors, [](const Door& door) { return door.inside.load() != 0; });
}

void breach_gate() {
    // The fork may only be slow, copying a large address space. This call then returns once the copy is made.
    unsigned char resident = 0;
    os::call(SYS_mincore, round_down(address_of(&resident), os::page_size()), 1, &resident);
    gate_breached.store(true);
}

void pass_gate() {
    for (;;) {
        for (Nanoseconds waited = 0; gate_closed(); waited += kPollInterval) {
            if (waited >= (is_patient ? kPatientWaitForFork : kWaitForFork)) breach_gate();
            os::sleep(kPollInterval);
        }
        own_door().inside.fetch_add(1);
        if (!gate_closed()) return;
        own_door().inside.fetch_sub(1);
    }
}

}  // namespace

[[gnu::always_inline]] inline void Mutex::take() {
    for (int attempt = 0; attempt < 200; ++attempt) {  // most locks are held for less time than a sleep takes
        std::uint32_t state = state_.load(std::memory_order_relaxed);
        if (state == kFree && state_.compare_exchange_weak(state, kHeld)) return;
    }
    while (state_.exchange(kAwaited) != kFree) os::call(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, kAwaited, 0);
}

[[gnu::always_inline]] inline void Mutex::release() {
    if (state_.exchange(kFree) == kAwaited) os::call(SYS_futex, &state_, FUTEX_WAKE_PRIVATE, 1);
}

Lock::Lock(Mutex& mutex) : mutex_(mutex) {
    if (locks_held++ == 0) pass_gate();
    mutex.take();
}

Lock::~Lock() {
    mutex_.release();
    if (locks_held == 1) own_door().inside.fetch_sub(1);
    --locks_held;
}

UngatedLock::UngatedLock(Mutex& mutex) : mutex_(mutex) {
    mutex.take();
}

UngatedLock::~UngatedLock() {
    mutex_.release();
}

bool thread_holds_lock() {
    return locks_held > 0;
}

const void* one_thread_local() {
    return &locks_held;
}

void be_patient_with_forks() {
    is_patient = true;
}

void fork_gate::before_fork() {
    is_forking = true;
    gate_breached.store(false);
    forks_under_way.fetch_add(1);
    const Nanoseconds deadline = os::now() + kWaitForThreads;
    while (locks_held == 0 && anyone_inside() && os::now() < deadline) os::sleep(kPollInterval);
}

void fork_gate::after_fork_in_parent() {
    forks_under_way.fetch_sub(1);
    is_forking = false;
}

bool fork_gate::after_fork_in_child() {
    forks_under_way.store(0);
    is_forking = false;
    return !anyone_inside();
}

}  // namespace memplace
