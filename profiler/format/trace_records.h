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

/// The sampled accesses to one site record's blocks in one stage. It is written ahead, and unused while it has no
/// stage.
struct AccessRecord {
    Record record{Kind::kAccess, sizeof(AccessRecord)};
    std::uint32_t site = kNone;  ///< none for a record that holds only traffic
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
};

static_assert(sizeof(RunRecord) == 328 && sizeof(SeriesRecord) == 72 && sizeof(LifetimesRecord) == 80 &&
              sizeof(ActivityRecord) == 64 && sizeof(IterationRecord) == 40 && sizeof(PhaseRecord) == 152 &&
              sizeof(AccessRecord) == 280);

}  // namespace memplace::format
