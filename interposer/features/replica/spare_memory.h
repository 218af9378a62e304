// Knows how much memory the program can spare for copies, and says when they must make way. It counts on the program to
// touch what it has allocated. For the sealing thread alone.
#pragma once

#include <atomic>

#include "policy/base/units.h"

namespace memplace::replica {

struct Holdings {
    Bytes replaced = 0;  ///< of the program's own pages, by copies
    Bytes extra = 0;     ///< what the copies take beyond that
};

/// What is left of `room` once the program has touched all that it has been given. One that has far more than could
/// ever fit evidently leaves most of it untouched.
constexpr Bytes spare_of(Bytes room, Bytes untouched, Bytes in_copies) {
    if (untouched / 2 > room + in_copies) return room;
    return room > untouched ? room - untouched : Bytes{0};
}

class SpareMemory {
public:
    void note(Holdings holdings) { holdings_ = holdings; }
    /// On the host and in the cgroup, as of now.
    Bytes measure() const;
    /// Whether the cgroup has less room than the host.
    static bool is_bounded_by_cgroup();

    /// When `review` should be called next. kForever while nothing is at stake.
    Nanoseconds due() const { return holdings_.extra == 0 && !is_short() ? kForever : due_; }
    /// Returns whether the copies must go now. The program's threads may run on that many CPUs.
    bool review(unsigned cpus);
    /// From then until there is ample room again. Any thread may ask.
    bool is_short() const { return given_up_.load() != 0; }

private:
    Holdings holdings_;
    std::atomic<Bytes> given_up_{0};
    Nanoseconds due_ = 0;
};

}  // namespace memplace::replica
