// A queue in shared memory through which one sender lends its buffers to one server on the same host, which reads them
// where they lie. An MPI message would cost the sender as much as filling the buffer, and the server more than adding
// its scores. Each end has a Mailbox of its own over the same slots.
#pragma once

#include <atomic>
#include <cstddef>
#include <span>

namespace memplace::tally {

// A message starts one cache line into its buffer. The buffer's first word is the message's length while it is on loan,
// and otherwise 0.
constexpr std::size_t kPreambleWords = 8;

inline std::atomic_ref<std::size_t> loaned_words(double* buffer) {
    return std::atomic_ref(*reinterpret_cast<std::size_t*>(buffer));
}

class Mailbox {
public:
    // A slot is 0, or a buffer's distance from the first slot. There are as many as the sender can have on loan.
    explicit Mailbox(std::span<std::size_t> slots) : slots_(slots) {}

    // The sender's end.

    void lend(double* buffer, std::size_t words) {
        loaned_words(buffer).store(words, std::memory_order_relaxed);
        slot().store(static_cast<std::size_t>(buffer - origin()), std::memory_order_release);
        advance();
    }

    // The server's end.

    // The oldest message, or an empty one.
    std::span<const double> peek() const {
        const std::size_t distance = slot().load(std::memory_order_acquire);
        if (distance == 0) return {};
        double* buffer = origin() + distance;
        return {buffer + kPreambleWords, loaned_words(buffer).load(std::memory_order_relaxed)};
    }

    void give_back() {
        loaned_words(origin() + slot().exchange(0, std::memory_order_relaxed)).store(0, std::memory_order_release);
        advance();
    }

private:
    double* origin() const { return reinterpret_cast<double*>(slots_.data()); }
    std::atomic_ref<std::size_t> slot() const { return std::atomic_ref(slots_[next_]); }
    void advance() { next_ = next_ + 1 < slots_.size() ? next_ + 1 : 0; }

    std::span<std::size_t> slots_;
    std::size_t next_ = 0;
};

}  // namespace memplace::tally
