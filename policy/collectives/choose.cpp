#include "policy/collectives/choose.h"

#include "policy/base/hash.h"
#include "policy/base/units.h"

namespace memplace::collectives {
namespace {

// Up to here a core overlaps its reads of all the others' lines, which beats a tree's extra levels.
constexpr int kFewRanks = 8;

// Past a few lines, readers of one message no longer queue for the same line, and a tree only adds copies.
constexpr std::uint64_t kFewLines = 256;

// Between hosts the library overlaps the network with its copies, and our three phases do not.
constexpr std::uint64_t kLargestAcrossHosts = 32 * kKiB;

// We pack a message with gaps whole before any of it moves. Up to here our quicker transfer makes up for that.
constexpr std::uint64_t kLargestQuicklyPacked = 16 * kKiB;

// A copy by the kernel has a high fixed cost, and makes all ranks meet twice, which is dear when they take turns.
bool copies_once(const Shape& shape, std::uint64_t bytes, std::uint64_t threshold) {
    return shape.single_copy && !shape.crowded && bytes > threshold;
}

// Where ranks take turns on a CPU, each level of a tree costs a turn.
bool wants_tree(const Shape& shape) {
    return shape.ranks > kFewRanks && !shape.crowded;
}

Algorithm default_barrier(const Shape& shape) {
    if (wants_tree(shape) || shape.spans_hosts) return Algorithm::kTree;
    return shape.crowded ? Algorithm::kFlat : Algorithm::kDissemination;
}

Algorithm default_broadcast(const Shape& shape, std::uint64_t bytes) {
    // All readers would pin the root's pages under one lock, while its one copy into a buffer serves them all.
    if (shape.ranks <= kFewRanks && copies_once(shape, bytes, 64 * kKiB)) return Algorithm::kSingleCopy;
    return wants_tree(shape) && bytes <= kFewLines ? Algorithm::kTree : Algorithm::kPipelined;
}

Algorithm default_reduction(Collective collective, const Shape& shape, Load load) {
    // Sharing out the work saves a root nothing if the others need its CPU to do it.
    if (shape.crowded && collective == Collective::kReduce) return Algorithm::kFlat;
    if (load.bytes > 4 * kKiB && (shape.ranks > 2 || load.slow_operation)) return Algorithm::kPartitioned;
    if (load.bytes > 8 * kKiB && collective == Collective::kAllreduce) return Algorithm::kPartitioned;
    return wants_tree(shape) ? Algorithm::kTree : Algorithm::kFlat;
}

Algorithm default_choice(Collective collective, const Shape& shape, Load load) {
    const std::uint64_t bytes = load.bytes;
    if (shape.spans_hosts && bytes > kLargestAcrossHosts) return Algorithm::kLibrary;
    // Where ranks take turns, our two copies cannot overlap, and lose to a library's one unless it wastes its turns.
    if (shape.crowded && shape.single_copy && shape.library_yields && bytes > 128 * kKiB) return Algorithm::kLibrary;
    if (load.has_gaps && bytes > kLargestQuicklyPacked && shape.library_streams && !shape.crowded && !shape.spans_hosts)
        return Algorithm::kLibrary;
    switch (collective) {
        case Collective::kBarrier:
            return default_barrier(shape);
        case Collective::kBroadcast:
            return default_broadcast(shape, bytes);
        case Collective::kReduce:
        case Collective::kAllreduce:
            return default_reduction(collective, shape, load);
        case Collective::kAllgather:
            return copies_once(shape, bytes, 16 * kKiB) && !load.has_gaps ? Algorithm::kSingleCopy : Algorithm::kFlat;
    }
    return Algorithm::kLibrary;
}

const Choice* policy_choice(const Settings& settings, Collective collective, const Shape& shape, std::uint64_t bytes) {
    for (const Choice& choice : settings.choices[index_of(collective)]) {
        const bool fits =
            shape.ranks >= choice.min_ranks && shape.ranks <= choice.max_ranks && bytes <= choice.max_bytes;
        const bool possible = choice.algorithm != Algorithm::kSingleCopy || shape.single_copy;
        if (fits && possible) return &choice;
    }
    return nullptr;
}

}  // namespace

Algorithm choose(const Settings& settings, Collective collective, const Shape& shape, Load load) {
    const Choice* const choice = policy_choice(settings, collective, shape, load.bytes);
    return choice != nullptr ? choice->algorithm : default_choice(collective, shape, load);
}

bool gaps_matter(const Settings& settings, Collective collective, const Shape& shape, std::uint64_t bytes) {
    return bytes > kLargestQuicklyPacked && choose(settings, collective, shape, {.bytes = bytes}) !=
                                                choose(settings, collective, shape, {.bytes = bytes, .has_gaps = true});
}

bool is_worth_racing(const Settings& settings, Collective collective, const Shape& shape, std::uint64_t bytes) {
    return bytes >= 2 * kKiB && !shape.crowded && !shape.spans_hosts &&
           policy_choice(settings, collective, shape, bytes) == nullptr;
}

std::uint64_t fingerprint(const Settings& settings) {
    Hash hash;
    hash.add(static_cast<std::uint64_t>(settings.degree)).add(settings.probation);
    for (const std::span<const Choice> choices : settings.choices) {
        hash.add(choices.size());
        for (const Choice& choice : choices) {
            hash.add(static_cast<std::uint64_t>(choice.algorithm)).add(choice.max_bytes);
            hash.add(static_cast<std::uint64_t>(choice.min_ranks)).add(static_cast<std::uint64_t>(choice.max_ranks));
        }
    }
    return hash.value();
}

}  // namespace memplace::collectives
