// The shared memory that one rank owns, laid out for the caches. It starts as zeroes, and lies on its owner's node.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "policy/collectives/settings.h"

namespace memplace::collectives {

inline constexpr std::size_t kLineBytes = 64;
inline constexpr std::size_t kBufferBytes = 32 * 1024;
inline constexpr unsigned kBuffers = 8;
inline constexpr unsigned kPosts = 16;

// A number that only grows, and has one writer. It takes two lines, because prefetchers fetch lines in pairs.
struct alignas(2 * kLineBytes) Flag {
    std::atomic<std::uint64_t> value;
};

// Announces the data of one step. A small message rides in the same line, and so costs a single transfer.
struct alignas(2 * kLineBytes) Post {
    static constexpr std::size_t kInlineBytes = kLineBytes - sizeof(std::uint64_t);

    std::array<std::byte, kInlineBytes> data;
    std::atomic<std::uint64_t> step;
};

// Aligned for the largest base page of any supported system, so that no page has two owners.
struct alignas(64 * 1024) Region {
    std::array<Post, kPosts> posts;
    Flag finished;  // the last step whose data the owner has read

    // Barriers count their calls in these.
    Flag arrived;
    Flag released;
    std::array<Flag, std::bit_width(unsigned{kMaxRanksPerHost - 1})> rounds;

    // The centralized-1 barrier's byte for each rank. Only rank 0's are used.
    alignas(2 * kLineBytes) std::array<std::atomic<bool>, kMaxRanksPerHost> waiting;

    alignas(4096) std::array<std::array<std::byte, kBufferBytes>, kBuffers> buffers;
};

static_assert(std::atomic<std::uint64_t>::is_always_lock_free, "flags are shared between processes");

}  // namespace memplace::collectives
