// A summary of one process's trace. Traces can be far larger, so each is reduced to this as it is read.
#pragma once

#include <compare>
#include <map>
#include <string>
#include <vector>

#include "profiler/analysis/course.h"
#include "profiler/analysis/levels.h"
#include "profiler/read/profile.h"

namespace memplace::analysis {

/// A named phase; or the time from a site's births, or from its deaths, to the main thread's next recorded event.
/// All empty is the rest.
struct Stage {
    auto operator<=>(const Stage&) const = default;

    std::string name;
    SiteId site{};
    bool is_after = false;
};

struct Digest {
    struct Time {
        double seconds = 0;
        double traffic = 0;
    };
    struct Contents {
        std::uint64_t fingerprint = 0;
        Bytes bytes = 0;
    };

    Iterations iterations;
    std::vector<float> short_bytes;  ///< for each usage, like the next two
    std::vector<double> at_peak;
    std::vector<std::uint32_t> active_parts;  ///< a bit for each part of the run with a birth
    Levels levels;
    Sizes sizes;
    MemoryOverTime memory;
    FoundBy phases_by = FoundBy::kNothing;
    std::map<Stage, Time> stages;
    std::map<SiteId, Contents> contents;
    bool has_access = false;
    bool has_traffic = false;
    double access_samples = 0;
    /// Their stalls are those after the start-up, like the next.
    std::map<SiteId, std::map<Stage, format::AccessRecord>> accesses;
    format::AccessRecord of_process;
    std::map<SiteId, format::PagesRecord> pages;
    std::map<SiteId, double> later_peaks;  ///< after the start-up
};

/// Replaces the process's trace with its digest, unless that has been done.
void condense(read::Process& process, const std::vector<read::Stack>& stacks);
/// Of a process that has been condensed.
const Digest& digest_of(const read::Process& process);

/// Like read::load, with each process condensed. Levels are as large as traces, so only a few processes keep theirs.
read::Profile load(const std::string& directory_or_file);

/// Adds the samples of `other`.
void add_samples(format::AccessRecord& sum, const format::AccessRecord& other);

}  // namespace memplace::analysis
