// How ranks and threads wait: without holding on to a processor that another needs.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <vector>

namespace memplace::tally {

// One wait: it spins at first, then yields, then sleeps.
class Backoff {
public:
    void pause();

private:
    int polls_ = 0;
    std::chrono::steady_clock::time_point since_;
};

// Unlike a mutex it is released by a plain store, so a sender does not wait for its scores to leave the store buffer.
class alignas(64) LightLock {
public:
    void lock() {
        while (held_.exchange(true, std::memory_order_acquire)) await_release();
    }
    void unlock() { held_.store(false, std::memory_order_release); }

private:
    void await_release() const;

    std::atomic<bool> held_ = false;
};

// A thread takes the lock of its own stripe. Locking the whole takes those of all stripes.
class StripedLock {
public:
    explicit StripedLock(std::size_t stripes) : stripes_(stripes) {}

    // The calling thread's stripe.
    LightLock& stripe() {
        return stripes_.size() == 1 ? stripes_.front() : stripes_[thread_number() % stripes_.size()];
    }

    void lock();
    void unlock();

private:
    static std::size_t thread_number();

    std::vector<LightLock> stripes_;
};

}  // namespace memplace::tally
