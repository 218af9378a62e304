// What a profile says, with its processes merged and its frames named. Every report and all advice come from this.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "profiler/analysis/access.h"
#include "profiler/analysis/course.h"
#include "profiler/analysis/levels.h"
#include "profiler/analysis/lifetime.h"
#include "profiler/read/profile.h"
#include "profiler/symbols/symbolizer.h"

namespace memplace::analysis {

struct Frame {
    /// The function, or else "libfoo.so+0x1234".
    std::string name() const;
    /// "libfoo.so+0x1234"
    std::string address() const;

    std::string module;  ///< a path; empty for generated code
    Address offset = 0;
    symbols::Call call;
    bool stale = false;  ///< the module has changed or is gone
    /// Set for a Python frame. Its `module` is the source file, and its symbol starts with match::kPythonSymbol.
    std::optional<match::PythonCode> python = std::nullopt;
};

/// Counts that add up over sites.
struct Totals {
    Totals& operator+=(const Totals& other);

    double allocations = 0;
    double bytes = 0;
    double frees = 0;
    double live_bytes = 0;  ///< not freed by the end
    double peak_bytes = 0;  ///< of several sites, an upper bound: they need not peak together
    double total_life = 0;  ///< nanoseconds, of the freed blocks
    Bytes smallest = kUnlimited;
    Bytes largest = 0;
    double at_peak_bytes = 0;  ///< live when the whole heap peaked
};

/// Indices into Model::frames, the caller of malloc first.
using Path = std::vector<std::size_t>;

struct Site {
    /// The fullest of the paths: under OpenMP, the main thread's.
    const Path& stack() const { return paths.front(); }

    SiteId id{};
    plan::Source source = plan::Source::kHeap;
    std::string name;            ///< of a variable, or the path of a file
    double untouched_bytes = 0;  ///< of static data and mappings, which `totals` leave out
    std::vector<Path> paths;
    std::size_t identity_depth = 0;  ///< how many frames the paths have in common
    /// The first function that is no wrapper and that a rule can select, or the user's own Python function. Empty if
    /// the stack has none.
    std::string function;
    /// Where `function` is in the stack. Without one, the first frame that is no wrapper.
    std::size_t origin = 0;

    Totals totals;
    double touched_bytes = 0;     ///< of its peak, what the kernel has had to provide
    double later_peak_bytes = 0;  ///< its peak after the start-up
    std::uint64_t samples = 0;
    Mortality mortality;
    std::uint32_t active_parts = 0;   ///< a bit for each of the kRunParts in which it allocated
    std::vector<unsigned> ranks;      ///< those that allocated here, rising
    std::vector<float> peak_by_rank;  ///< for each of `ranks`, like the next
    std::vector<float> bytes_by_rank;
    /// What each rank holds in long-lived blocks whose sampled contents are the same in all of two or more ranks.
    double equal_bytes = 0;
    Access access;
};

struct Model {
    /// The site's function, or else the name of the frame that it comes from.
    std::string label(const Site& site) const;
    /// The sites' peaks summed, but no more than the peak of the whole heap. together.h gives the peak that they had.
    Totals sum(const std::vector<const Site*>& some) const;

    std::vector<read::Process> processes;  ///< in the order of their start, and without their usages
    std::string command;                   ///< of the process with the highest peak
    std::vector<unsigned> ranks;
    std::vector<double> peak_by_rank;  ///< of the whole heap, for each of `ranks`
    std::size_t runs = 0;
    Nanoseconds duration = 0;  ///< of the longest process
    bool exact = true;         ///< every block was recorded
    bool partial = false;
    std::vector<std::string> warnings;  ///< what a reader must know before trusting the figures

    Totals totals;
    double beyond_heap_bytes = 0;  ///< what static data and mappings add to the peak in `totals`
    double host_peak_bytes = 0;    ///< on the fullest host
    Iterations iterations;
    Phases phases;
    Sizes sizes;
    MemoryOverTime memory;
    std::vector<Levels> levels;  ///< of a few processes
    bool has_access = false;     ///< accesses were sampled
    double access_samples = 0;   ///< all of them, outside the heap too
    model::Stalls stalls;        ///< likewise, after the start-up
    std::vector<Frame> frames;
    std::vector<Site> sites;  ///< the highest peak first
};

/// Names the calls of a module, as symbols::symbolize does.
using Symbolizer =
    std::function<std::vector<symbols::Call>(const std::string&, std::uint64_t, const std::vector<Address>&)>;

Model build_model(read::Profile profile, const Symbolizer& symbolize = symbols::symbolize);

}  // namespace memplace::analysis
