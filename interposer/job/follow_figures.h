// What following has done for one rule, for the summary. It lies in zeroed memory that the processes of one summary
// share.
#pragma once

#include <atomic>
#include <cstdint>

#include "policy/base/units.h"

namespace memplace::job {

struct FollowFigures {
    /// Older samples fade, so that the share tells how things stand now. A race between processes loses a sample.
    void count(bool is_remote, Nanoseconds now) {
        constexpr std::uint32_t kMostSamples = 512;
        constexpr std::uint32_t kFewestSamples = 64;
        if (!is_remote) ++local_samples;
        if (++samples < (now < faded_at.load() + 2 * kSecond ? kMostSamples : kFewestSamples)) return;
        faded_at = now;
        samples = samples / 2;
        local_samples = local_samples / 2;
    }

    std::atomic<Bytes> moved;
    std::atomic<Bytes> refused;  ///< by the kernel, or for want of room
    std::atomic<Nanoseconds> faded_at;
    std::atomic<std::uint32_t> samples;
    std::atomic<std::uint32_t> local_samples;
};

}  // namespace memplace::job
