// Locks, and the one gate that makes them all safe across fork.
//
// A fork waits until no thread holds a lock, and keeps threads from taking one meanwhile. It cannot keep them out for
// long: one of them may hold a lock of libc or of the program that the fork needs next. They then go on, and if the
// child is born while one holds a lock of ours, the child learns so and must leave our state alone.
#pragma once

#include <atomic>
#include <cstdint>

namespace memplace {

/// All zeroes is a free one.
class Mutex {
    friend class Lock;
    friend class UngatedLock;
    enum State : std::uint32_t { kFree, kHeld, kAwaited };
    void take();
    void release();
    std::atomic<std::uint32_t> state_{kFree};
};

class Lock {
public:
    explicit Lock(Mutex& mutex);
    Lock(const Lock&) = delete;
    ~Lock();

private:
    Mutex& mutex_;
};

/// A lock that forks know nothing of, so a child must find its mutex wiped. A signal handler may wait for it if its
/// holders block signals.
class UngatedLock {
public:
    explicit UngatedLock(Mutex& mutex);
    UngatedLock(const UngatedLock&) = delete;
    ~UngatedLock();

private:
    Mutex& mutex_;
};

/// For work that is skipped if another thread is at it. It never waits, so it is safe in a signal handler.
class TryLock {
public:
    explicit TryLock(std::atomic<bool>& busy) : busy_(busy), owns_(!busy.exchange(true, std::memory_order_acquire)) {}
    TryLock(const TryLock&) = delete;
    ~TryLock() {
        if (owns_) busy_.store(false, std::memory_order_release);
    }
    explicit operator bool() const { return owns_; }

private:
    std::atomic<bool>& busy_;
    bool owns_;
};

/// True inside our own code, and so in a signal handler that interrupted it.
bool thread_holds_lock();

/// The address of one of our thread-locals, which all lie together.
const void* one_thread_local();

/// For a thread of our own, which holds nothing that a fork needs, and so can wait for one that is slow.
void be_patient_with_forks();

namespace fork_gate {
void before_fork();
void after_fork_in_parent();
/// Whether all that locks protect is whole.
[[nodiscard]] bool after_fork_in_child();
}  // namespace fork_gate

}  // namespace memplace
