// Tells whether an object is being written, from its samples and from its contents. Samples alone would miss a rewrite
// that takes a thousandth of the time. For the helper thread alone. All zeroes is an object that has not been looked
// at.
//
// This only guides a choice. Replication sees every write for itself, and is right whatever is concluded here.
#pragma once

#include <array>
#include <span>

#include "interposer/features/follow/sample.h"

namespace memplace::automatic {

class WriteWatch {
public:
    /// `samples` are the object's, and there is at least one.
    void look(std::span<const follow::Sample> samples, Nanoseconds now);
    /// Its copies have failed, perhaps by a neighbour's fault. It is not tried again for a while, which grows each
    /// time.
    void distrust(Nanoseconds now);

    bool is_written(Nanoseconds now) const { return written_at_ != 0 && now - written_at_ < quiet_needed(); }
    bool is_distrusted(Nanoseconds now) const { return strikes_ > 0 && now - failed_at_ < quiet_needed(); }
    /// Whether it has been watched for long enough to say that it is not.
    bool is_quiet(Nanoseconds now) const { return since_ != 0 && now - since_ >= kFirstWatch && !is_written(now); }

private:
    static constexpr Nanoseconds kFirstWatch = 500 * kMillisecond;
    Nanoseconds quiet_needed() const { return 2 * kSecond * (1U << 2 * strikes_); }

    /// Lines that the program has used, so that reading them faults nothing in.
    std::array<Address, 8> lines_;
    std::array<std::uint32_t, 8> hashes_;
    Nanoseconds since_;
    Nanoseconds looked_at_;
    Nanoseconds written_at_;
    Nanoseconds failed_at_;
    unsigned strikes_;
};

}  // namespace memplace::automatic
