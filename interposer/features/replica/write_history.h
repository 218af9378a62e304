// Decides from a chunk's earlier writes when to write-protect it on trial, and when it has gone unwritten for long
// enough to be sealed. Pure functions.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "policy/base/units.h"

namespace memplace::replica {

/// All zeroes is a chunk that nobody has written to yet.
class WriteHistory {
public:
    /// How long it is left open after a write, so that data in use costs few faults.
    Nanoseconds rest() const {
        return interruptions_ == 0 ? 0 : (kLongestRest >> kMostInterruptions) << interruptions_;
    }

    /// `eager`: other processes may hold the same data, so every moment that it stays unsealed adds to the host's peak.
    Nanoseconds quiet_needed(bool eager) const {
        if (eager && strikes_ == 0 && interruptions_ < kMostInterruptions) return 100 * kMillisecond;
        return kQuietMilliseconds[strikes_] * kMillisecond;
    }

    /// Beyond what filling it once may cause.
    bool has_been_written() const { return interruptions_ > 1 || strikes_ > 0; }
    bool keeps_being_written() const { return interruptions_ == kMostInterruptions || strikes_ > kForgivenStrikes; }

    void note_write_while_watched() { interruptions_ = std::min<std::uint8_t>(interruptions_ + 1, kMostInterruptions); }

    void note_write_while_sealed(Nanoseconds sealed_for) {
        const bool paid_off = sealed_for >= 30 * kSecond;
        strikes_ = paid_off ? 1 : std::min<std::uint8_t>(strikes_ + 1, kQuietMilliseconds.size() - 1);
        interruptions_ = 0;
    }

    /// The next blocks here are other data, but perhaps temporaries like the last.
    void note_emptied() {
        strikes_ = std::min<std::uint8_t>(strikes_, 2);
        interruptions_ = 0;
    }

private:
    static constexpr std::uint8_t kMostInterruptions = 5;
    static constexpr Nanoseconds kLongestRest = 800 * kMillisecond;
    /// Up to here, rest and quiet add up to well under three seconds.
    static constexpr std::uint8_t kForgivenStrikes = 5;
    static constexpr std::array<Nanoseconds, 10> kQuietMilliseconds{400,  600,  900,    1200,   1400,
                                                                    1400, 6000, 24'000, 96'000, 600'000};

    std::uint8_t interruptions_;  ///< writes while it was watched, since it was last sealed
    std::uint8_t strikes_;        ///< writes while it was sealed
};

}  // namespace memplace::replica
