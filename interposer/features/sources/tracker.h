// Takes static data and mappings through their lives: enters each in the index, has it placed, tells the listeners, and
// undoes all that at its end. Any thread may call it, with no lock held.
#pragma once

#include "interposer/features/feature.h"
#include "interposer/features/sources/placer.h"
#include "interposer/features/sources/selector.h"

namespace memplace::sources {

class Tracker {
public:
    Tracker(const features::Context& context, bool is_profiled);

    /// Counts what a rule has taken, for the summary.
    void count(const Region& region, std::uint64_t blocks, Bytes size);
    /// Whether anything has been counted since the last call.
    bool take_news() { return has_news_.exchange(false); }

    /// Takes the place of whatever was known at its addresses. `descriptor` is that of a file that has just been
    /// mapped.
    void begin(Region region, Contents contents, int descriptor = -1);

    /// Ends what lies in the range, and returns the first such part.
    std::optional<Region> end(Range range, object::End end);
    /// The same for the regions for which `filter` sets its flag.
    std::optional<Region> end(Range range, object::End end, Regions::Filter filter);

    /// Before the program's call of madvise.
    void before_advice(Range range, int advice);

    Selector selector;
    Regions regions;
    Placer placer;

private:
    void leave(const Region& region, object::End end);

    const features::Context& context_;
    std::atomic<bool> has_news_{false};
};

}  // namespace memplace::sources
