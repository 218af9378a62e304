// Whether shared memory beats the library at a long message depends on the cores that the ranks run on, and on what the
// program has done with its buffers. So now and then a few of the program's calls go each way and are timed, and the
// rest go the faster way. All ranks make the same calls here and are given the same times, so they agree. Pure logic.
#pragma once

#include <algorithm>
#include <cstdint>

#include "policy/base/units.h"

namespace memplace::collectives {

// For the calls of one collective, of about one size, on one communicator.
class Race {
public:
    struct Leg {
        bool is_librarys = false;
        bool is_timed = false;
        bool is_last = false;
    };
    struct Times {
        Nanoseconds ours = kForever;
        Nanoseconds library = kForever;
    };

    // For the next call. The first one each way is not timed, since it finds the caches as the other way has left them.
    Leg next_leg(Bytes bytes) {
        // Short calls are noisy, and take turns among buffers that must all be faulted in first.
        const bool is_short = bytes < 64 * kKiB;
        const std::uint32_t each_way = is_short ? 6 : 3;
        const std::uint32_t start = std::max(rest_, is_short ? 16U : 0U);
        const std::uint32_t call = calls_++;
        if (call < start) return {.is_librarys = library_leads_};
        return {call - start >= each_way, (call - start) % each_way != 0, call - start + 1 == 2 * each_way};
    }

    void note(Leg leg, Nanoseconds time) {
        Nanoseconds& best = leg.is_librarys ? best_.library : best_.ours;
        best = std::min(best, time);
    }
    Times best() const { return best_; }

    // After the last leg, with the times of the slowest rank. The next race comes once this one's loss is about 1%.
    void decide(Times times) {
        const auto ours = static_cast<double>(times.ours + Nanoseconds{1});
        const auto library = static_cast<double>(times.library + Nanoseconds{1});
        library_leads_ = library < ours;
        const double loss = std::max(ours, library) / std::min(ours, library) - 1;
        rest_ = static_cast<std::uint32_t>(std::clamp(500 * loss, 100.0, 4000.0));
        calls_ = 0;
        best_ = {};
    }

private:
    std::uint32_t calls_ = 0;  // since the last race
    std::uint32_t rest_ = 0;   // the calls before the next
    bool library_leads_ = false;
    Times best_;
};

}  // namespace memplace::collectives
