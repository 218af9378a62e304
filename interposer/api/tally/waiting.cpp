#include "interposer/api/tally/waiting.h"

#include <thread>

namespace memplace::tally {

void Backoff::pause() {
    using namespace std::chrono_literals;
    constexpr int kSpins = 64;
    if (polls_ < kSpins) {
        if (++polls_ == kSpins) since_ = std::chrono::steady_clock::now();
    } else if (std::chrono::steady_clock::now() - since_ < 5ms) {
        std::this_thread::yield();
    } else {
        std::this_thread::sleep_for(50us);
    }
}

void LightLock::await_release() const {
    for (Backoff backoff; held_.load(std::memory_order_relaxed);) backoff.pause();
}

void StripedLock::lock() {
    for (LightLock& stripe : stripes_) stripe.lock();
}

void StripedLock::unlock() {
    for (LightLock& stripe : stripes_) stripe.unlock();
}

std::size_t StripedLock::thread_number() {
    static std::atomic<std::size_t> threads = 0;
    thread_local const std::size_t number = threads++;
    return number;
}

}  // namespace memplace::tally
