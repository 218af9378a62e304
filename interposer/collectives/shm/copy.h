// Copies pieces of a message to and from shared memory.
#pragma once

#include <cstddef>
#include <cstring>
#include <limits>

#include "interposer/collectives/shm/region.h"

namespace memplace::collectives {

// Above 2 KiB glibc's memcpy uses `rep movsb`. On AMD Zen 3 that runs at a fifth of the speed when the target lies
// a few bytes further into its page than the source, as a large malloc block does against our buffers.
inline void copy_bytes(std::byte* to, const std::byte* from, std::size_t bytes) {
    constexpr std::size_t kSlice = 2048;
    for (; bytes > kSlice; bytes -= kSlice, to += kSlice, from += kSlice) {
        for (std::size_t at = 0; at < kSlice; at += kLineBytes) std::memcpy(to + at, from + at, kLineBytes);
    }
    std::memcpy(to, from, bytes);
}

// Fills buffers that others will read, with ordinary stores or with streaming ones, which go straight to memory.
//
// Ordinary stores must take each line back from its last reader. That is the faster way if the two share a cache, and
// less than half as fast if they do not. Ranks move, and a virtual machine's topology is made up, so this times both
// ways now and then. Readers cannot tell the difference.
class Filler {
public:
    explicit Filler(bool may_stream) : may_stream_(may_stream) {}

    void fill(std::byte* to, const std::byte* from, std::size_t bytes) {
        constexpr std::size_t kWorthStreaming = 4096;
        if (bytes >= kWorthStreaming && may_stream_) return fill_large(to, from, bytes);
        copy_bytes(to, from, bytes);
    }

private:
    void fill_large(std::byte* to, const std::byte* from, std::size_t bytes);

    bool may_stream_;
    bool streaming_ = false;
    unsigned fills_ = 0;
    double fastest_stream_ = std::numeric_limits<double>::max();  // time per byte
};

}  // namespace memplace::collectives
