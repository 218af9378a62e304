// The records of a profile file that tell when things happened, and how blocks were used. Safe inside malloc.
// Times count from the start of the process. They grow in number with the logarithm of the run's length.
#pragma once

#include <algorithm>
#include <bit>

#include "profiler/format/profile_file.h"

namespace memplace::format {

inline constexpr std::uint32_t kNone = 0xffffffff;

/// One in each file.
struct RunRecord {
    enum Flag : std::uint32_t {
        kMarkedIterations = 1,  ///< by the C header, not at a function
        kMarkedPhases = 2,
        kAccessSampled = 4,
        kTrafficCounted = 8,
    };

    Record record{Kind::kRun, sizeof(RunRecord)};
    std::uint32_t flags = 0;
    std::uint32_t threads = 0;
    std::uint32_t unbound_threads = 0;
    std::uint32_t reserved = 0;
    std::uint64_t iterations = 0;  ///< begun, at a function or a mark
    Bytes memory_limit = 0;
    Bytes peak_resident = 0;
    Bytes mapped_resident = 0;  ///< the most in files and shared memory
    Bytes own_resident = 0;     ///< about what the profiler holds
    double access_samples = 0;
    std::array<char, 256> iteration_function{};

    /// Earlier files end here.
    static constexpr std::uint32_t kFirstSize = 328;
    Bytes inherited_resident = 0;  ///< what a forked child has not yet copied of its parent's memory
    Bytes lent_resident = 0;       ///< of `mapped_resident`, the shares of the other processes that map it
};

inline constexpr std::uint32_t kSizeBins = 8;
constexpr std::uint32_t size_bin(Bytes size) {
    return std::min(static_cast<std::uint32_t>(std::bit_width(size / kMiB)), kSizeBins - 1);
}
constexpr Bytes smallest_in(std::uint32_t bin) {
    return bin == 0 ? 0 : kMiB << (bin - 1);
}

/// The blocks of one site record that fall in one size bin.
struct SeriesRecord {
    Record record{Kind::kSeries, sizeof(SeriesRecord)};
    std::uint32_t site = 0;
    std::uint32_t bin = 0;
    double allocations = 0;
    double bytes = 0;
    double bytes_within_iteration = 0;  ///< of blocks that died before the next iteration began
    /// How long the main thread's latest recorded event was a birth here, and how long a death.
    std::array<Nanoseconds, 2> time_after{};
    std::uint64_t fingerprint = 0;  ///< the sum of hashes of parts of the long-lived large blocks, in a rank
    std::uint64_t fingerprinted_bytes = 0;
};

/// Four bins to an octave.
constexpr std::uint32_t life_bin(Nanoseconds life) {
    if (life < 1024) return 0;
    const auto shift = static_cast<std::uint32_t>(std::bit_width<std::uint64_t>(life)) - 3;
    return (shift - 8) * 4 + static_cast<std::uint32_t>(life >> shift & 3);
}
constexpr Nanoseconds shortest_in(std::uint32_t bin) {
    return bin == 0 ? 0 : Nanoseconds{4 + bin % 4} << (bin / 4 + 8);
}
inline constexpr std::uint32_t kLifeBins = 176;  ///< up to 208 days

/// The bytes of a series that died at each age, for a few adjacent bins.
struct LifetimesRecord {
    static constexpr std::uint32_t kBins = 8;

    Record record{Kind::kLifetimes, sizeof(LifetimesRecord)};
    std::uint32_t series = 0;
    std::uint32_t first_bin = 0;
    std::array<double, kBins> bytes{};
};

/// What a series did in one stretch of time. If it has births, it begins with one.
struct ActivityRecord {
    Record record{Kind::kActivity, sizeof(ActivityRecord)};
    std::uint32_t series = 0;
    std::uint32_t is_sampled = 0;  ///< some block stood for several
    Nanoseconds begin = 0;
    Nanoseconds last_birth = 0;
    double allocations = 0;
    float live_bytes = 0;  ///< at its end
    float peak_bytes = 0;
    double allocations_before = 0;  ///< of the whole process, like the next
    double frees_before = 0;
};

/// What a site record had live when the heap peaked. A site writes it before its first change after each new peak, so
/// if `heap_peak` is not the header's, the site has not changed since and its own `live_bytes` are the answer.
struct AtPeakRecord {
    Record record{Kind::kAtPeak, sizeof(AtPeakRecord)};
    std::uint32_t site = 0;
    std::uint32_t reserved = 0;
    double heap_peak = 0;
    double live_bytes = 0;
};
static_assert(sizeof(AtPeakRecord) == 32);

/// The start of an iteration. In a long run only some have one.
struct IterationRecord {
    Record record{Kind::kIteration, sizeof(IterationRecord)};
    std::uint64_t number = 0;
    Nanoseconds begin = 0;
    double allocations_before = 0;
    double frees_before = 0;
};

/// A phase that was named or marked. The first stands for the time outside all others.
struct PhaseRecord {
    Record record{Kind::kPhase, sizeof(PhaseRecord)};
    Nanoseconds time = 0;
    Nanoseconds time_in_iterations = 0;  ///< from the start of the first to the start of the latest
    std::array<char, 128> name{};
};

/// Where the program is: in a named phase, or else after a series' birth or death. 0 is nowhere in particular.
using Stage = std::uint32_t;
inline constexpr Stage kMostPhases = 64;  ///< the stages below this are numbers of phase records
constexpr Stage stage_after(std::uint32_t series, bool death) {
    return kMostPhases + 2 * series + (death ? 1 : 0);
}

/// Threads or nodes by number, modulo its size.
struct Members {
    static constexpr std::uint32_t kSize = 256;

    constexpr void insert(std::uint32_t member) { words[member % kSize / 64] |= std::uint64_t{1} << member % 64; }
    constexpr bool contains(std::uint32_t member) const { return (words[member / 64] >> member % 64 & 1) != 0; }
    constexpr Members& operator|=(const Members& other) {
        for (std::size_t i = 0; i < words.size(); ++i) words[i] |= other.words[i];
        return *this;
    }
    constexpr unsigned size() const {
        int count = 0;
        for (const std::uint64_t word : words) count += std::popcount(word);
        return static_cast<unsigned>(count);
    }

    std::array<std::uint64_t, kSize / 64> words{};
};

/// An amount over time, in equal steps from the start of the process. They double in length as the run goes on.
struct Timeline {
    static constexpr unsigned kSteps = 16;
    constexpr Nanoseconds step() const { return 16 * kMillisecond << doublings; }

    constexpr void add(Nanoseconds time, double amount) {
        for (; time / step() >= kSteps; ++doublings) {
            for (unsigned i = 0; i < kSteps; ++i) amounts[i] = 2 * i < kSteps ? amounts[2 * i] + amounts[2 * i + 1] : 0;
        }
        amounts[time / step()] += amount;
    }

    std::uint64_t doublings = 0;
    std::array<double, kSteps> amounts{};
};

/// The sampled accesses to one site record's blocks in one stage. It is written ahead, and unused while it has no
/// stage.
struct AccessRecord {
    Record record{Kind::kAccess, sizeof(AccessRecord)};
    std::uint32_t site = kNone;  ///< none for a record that holds the traffic and stalls of the whole process
    Stage stage = kNone;
    double reads = 0;
    double writes = 0;
    double fill_writes = 0;
    double located = 0;  ///< samples whose page's node the kernel gave
    double remote = 0;
    double revisits = 0;  ///< of a part of a block
    double revisits_by_others = 0;
    double strides = 0;  ///< between two reads by one instruction
    double far_strides = 0;
    double falsely_shared = 0;
    double traffic = 0;  ///< bytes to and from memory, of the whole process
    Nanoseconds last_read = 0;
    Nanoseconds last_write = 0;  ///< fills too
    Members threads;             ///< after the fill
    Members writers;
    Members fillers;
    Members nodes;
    Members writing_nodes;

    /// Earlier files end here.
    static constexpr std::uint32_t kFirstSize = 280;
    /// For each size of part in policy/model/need.h: revisits, those by others, visits to a part whose fill was
    /// sampled, and those by others than its filler.
    std::array<std::array<double, 4>, 3> revisits_by_size{};
    double lines = 0;  ///< cache lines, each counted once in a burst
    double cached_lines = 0;
    /// Samples from the node that would have that part of the block, if it were sliced over 2, 4 or 8 nodes.
    std::array<double, 3> in_own_slice{};
    /// As in policy/model/stalls.h: streamed, scattered and dependent, and the part of those that was for writes.
    std::array<double, 4> stalls{};
    Timeline stalls_in_time;
    double unsteerable_reads = 0;  ///< by code that cannot be steered to copies
};

/// What the kernel and their contents have shown of one site record's large blocks. Of many, a few stand for the rest.
struct PagesRecord {
    Record record{Kind::kPages, sizeof(PagesRecord)};
    std::uint32_t site = 0;
    std::uint32_t rewrites = 0;  ///< how often contents were found changed, other than from zeroes
    double bytes = 0;            ///< that the inspected blocks stand for
    double touched_bytes = 0;
    /// Of those, what was first touched while only one thread took page faults: the main one, and the others in 7
    /// groups.
    std::array<double, 8> touched_alone{};
    double touched_together = 0;
    Nanoseconds last_rewrite = 0;   ///< the latest change came after this
    Nanoseconds longest_pause = 0;  ///< between two rewrites
};

static_assert(sizeof(RunRecord) == 344 && sizeof(SeriesRecord) == 72 && sizeof(LifetimesRecord) == 80 &&
              sizeof(ActivityRecord) == 64 && sizeof(IterationRecord) == 40 && sizeof(PhaseRecord) == 152 &&
              sizeof(AccessRecord) == 592 && sizeof(PagesRecord) == 120);

}  // namespace memplace::format
