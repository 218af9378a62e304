// The records of one process that tell when things happened, and how its blocks were used.
#pragma once

#include <string_view>
#include <vector>

#include "profiler/format/trace_records.h"

namespace memplace::read {

/// Every number in it has been checked. A record's `site` counts in Process::usages.
struct Trace {
    /// Adds a record of one of these kinds, given how many sites have come before it. Throws Damage.
    void add(format::Kind kind, std::string_view record, std::size_t sites);

    format::RunRecord run;
    std::vector<format::SeriesRecord> series;
    std::vector<format::LifetimesRecord> lifetimes;
    std::vector<format::ActivityRecord> activity;  ///< in the order of time within each series
    std::vector<format::AtPeakRecord> at_peak;
    std::vector<format::IterationRecord> iterations;
    std::vector<format::PhaseRecord> phases;
    std::vector<format::AccessRecord> accesses;  ///< a stage may name a record that was not saved
    std::vector<format::PagesRecord> pages;
};

}  // namespace memplace::read
