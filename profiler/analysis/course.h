// How a run went: its iterations and phases, and its memory by size and over time. Plain data.
// Counts and bytes are sums over the ranks, and times are means.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "policy/base/site_id.h"
#include "policy/base/units.h"

namespace memplace::analysis {

enum class FoundBy : std::uint8_t { kNothing, kAllocations, kFunction, kMarks };

/// A run is cut into this many equal parts, to tell in which of them a site allocated.
inline constexpr int kRunParts = 32;

/// One iteration, or several in a long run.
struct IterationRow {
    std::uint64_t first = 1;  ///< iterations count from 1
    std::uint64_t count = 1;
    Nanoseconds start = 0;     ///< since the start of the process
    Nanoseconds duration = 0;  ///< of all `count` together, like the next two
    double allocations = 0;
    double frees = 0;
};

struct Iterations {
    FoundBy found_by = FoundBy::kNothing;
    std::uint64_t count = 0;
    bool is_estimate = false;        ///< the count rests on sampled blocks, or on the time that the loop took
    Nanoseconds typical = 0;         ///< the median length of one
    std::string function;            ///< what --iteration named, even if it never ran
    SiteId marker{};                 ///< with FoundBy::kAllocations, the site whose blocks start each one
    std::vector<std::string> hints;  ///< if none were found, likely functions for --iteration
    /// All but the last iteration, whose end nothing shows.
    std::vector<IterationRow> rows;
};

struct Phase {
    std::string name;               ///< "other" for the rest
    double seconds = 0;             ///< within the iterations, if they were named or marked
    double share = 0;               ///< of all phases' time
    std::optional<double> traffic;  ///< bytes a second to and from memory, where counters gave it
};

struct Phases {
    FoundBy found_by = FoundBy::kNothing;
    std::vector<Phase> list;  ///< the longest first, and "other" last
};

struct Footprint {
    double accumulated = 0;  ///< over the whole run
    double peak = 0;
};

/// Blocks of at least `smallest` bytes, and smaller than the next bin's.
struct SizeBin {
    Bytes smallest = 0;
    Footprint short_lived;
    Footprint long_lived;
};

struct Sizes {
    std::vector<SizeBin> bins;  ///< under 1 MiB, then by powers of two up to 64 MiB and more
    Footprint short_lived;      ///< all bins together, which need not peak at once
    Footprint long_lived;
    double blocks = 0;
    double short_lived_blocks = 0;  ///< their share of all blocks
};

/// The heap at its fullest moment within each of a row of equal steps, from the start of the first process.
struct MemoryOverTime {
    struct Curve {
        SiteId site{};
        std::vector<double> bytes;
    };

    Nanoseconds step = 0;
    std::vector<double> total;
    std::vector<Curve> sites;  ///< those that reach highest; the others make up the rest of `total`
};

}  // namespace memplace::analysis
