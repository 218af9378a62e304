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

// Lets one thread through each of its lanes at a time. Locking the gate itself shuts all lanes.
class Gate {
public:
    explicit Gate(std::size_t lanes) : lanes_(lanes) {}

    // The calling thread's lane.
    LightLock& lane() { return lanes_.size() == 1 ? lanes_.front() : lanes_[thread_number() % lanes_.size()]; }

    void lock();
    void unlock();

private:
    static std::size_t thread_number();

    std::vector<LightLock> lanes_;
};

}  // namespace memplace::tally
