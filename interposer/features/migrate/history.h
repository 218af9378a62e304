// Records the order in which threads have used stretches, and searches it for earlier moments that resemble the present
// one. What followed such a moment is likely to follow now, so the program need not mark its iterations. The caller
// serialises its use.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "policy/base/units.h"

namespace memplace::migrate {

/// Counts up from 1. 0 is no visit.
using VisitId = std::uint64_t;
using PhaseId = std::uint8_t;

/// One thread's use of a stretch, from the first tick that sees it there until the thread has gone on to others.
struct Visit {
    Range stretch;
    Nanoseconds began;
    Nanoseconds last_seen;
    VisitId before;   ///< by the same thread
    VisitId after;    ///< likewise
    VisitId earlier;  ///< by any thread, to a stretch with the same hash
    PhaseId phase;
};

struct Precedents {
    std::span<const VisitId> all() const { return {visits.data(), count}; }

    /// Ticks miss some visits, so several precedents together tell more than the best alone.
    std::array<VisitId, 3> visits{};
    std::size_t count = 0;
    double likeness = 0;     ///< of what led up to the best of them, from 0 to 1
    bool is_repeat = false;  ///< the same phase has visited this stretch before
};

class History {
public:
    History();
    bool is_usable() const { return !visits_.empty() && !latest_.empty(); }

    VisitId add(Range stretch, PhaseId phase, Nanoseconds time, VisitId before);
    /// Null if it is forgotten.
    Visit* at(VisitId id) const;
    /// The earlier visits to the same stretch that were reached in the most similar way.
    Precedents precedents_of(VisitId id) const;

private:
    std::span<Visit> visits_;    ///< a ring
    std::span<VisitId> latest_;  ///< by the stretch's hash
    VisitId last_ = 0;
};

}  // namespace memplace::migrate
