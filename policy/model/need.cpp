#include "policy/model/need.h"

#include <algorithm>
#include <utility>

namespace memplace::model {
namespace {

using Finding = std::pair<Need, Reason>;

constexpr double kHardlyRemote = 0.15;
constexpr double kOftenScattered = 0.3;
constexpr double kOftenShared = 0.4;

/// The revisits of the largest parts that threads keep to themselves. Null if there are none.
const Revisits* own_parts(const Evidence& evidence) {
    if (evidence.threads < 2) return evidence.revisits.data();
    for (const Revisits& revisits : evidence.revisits) {
        if (shared_share(revisits, evidence.threads).value_or(1) < kOftenShared) return &revisits;
    }
    return nullptr;
}

/// For an object without such parts. Threads with pages of their own hardly ever meet on one, so a few meetings tell.
/// Samples seldom meet in a large object, but threads that jump about in all of it are not keeping to pages either.
bool is_surely_shared(const Evidence& evidence) {
    constexpr double kEnoughMeetings = 3;
    return evidence.revisits.back().by_others >= kEnoughMeetings ||
           (shared_share(evidence.revisits.front(), evidence.threads) && evidence.scattered_share >= kOftenScattered);
}

/// Null if nothing speaks against a copy on each node.
std::optional<Reason> objection_to_copies(const Evidence& evidence, const Host& host) {
    if (evidence.is_written) return Reason::kSharedAndWritten;
    if (!host.may_replicate) return Reason::kUnseenWriter;
    if (evidence.touched_share < 0.5) return Reason::kSparse;
    return std::nullopt;
}

Finding for_shared(const Evidence& evidence, const Host& host) {
    if (const std::optional<Reason> objection = objection_to_copies(evidence, host))
        return {Need::kInterleave, *objection};
    if (evidence.unsteerable_share > 0.5) return {Need::kInterleave, Reason::kUnsteerable};
    if (evidence.bytes > host.room_for_copy) return {Need::kInterleave, Reason::kNoRoomForCopies};
    return {Need::kCopyForEachNode, Reason::kSharedAndReadOnly};
}

/// `follow` moves only what lies wrong, so it is also the answer where the evidence does not show that all lies right.
Finding for_partitioned(const Evidence& evidence, const Revisits& parts) {
    constexpr double kExact = 0.97;
    const Need cure = evidence.sliced_share >= kExact ? Need::kBlock : Need::kFollow;
    // This comes before where the pages were seen, which the kernel's balancing may have changed.
    if (evidence.first_touch == FirstTouch::kByAnother) return {cure, Reason::kFilledByAnother};
    if (evidence.remote_share) {
        return *evidence.remote_share < kHardlyRemote ? Finding{Need::kFirstTouch, Reason::kFilledByUsers}
                                                      : Finding{cure, Reason::kSeenRemote};
    }
    // Nothing would show whether a cyclic partition is that of the fill.
    if (evidence.first_touch == FirstTouch::kUnknown || &parts == &evidence.revisits.back())
        return {cure, Reason::kFillUnknown};
    if (parts.filled >= 3 && parts.filled_by_others >= 0.3 * parts.filled) return {cure, Reason::kFilledInOtherParts};
    return {Need::kFirstTouch, Reason::kFilledByUsers};
}

Finding find_need(const Evidence& evidence, const Host& host) {
    if (evidence.is_short_lived) return {Need::kPool, Reason::kShortLived};
    // Sharing a table among ranks saves memory however little it is read, so any sign of use will do.
    if (host.ranks > 1 && evidence.equal_share >= 0.4 && evidence.samples > 0 && !objection_to_copies(evidence, host))
        return {Need::kCopyForAllRanks, Reason::kEqualInRanks};
    if (evidence.samples < kEnoughSamples) return {Need::kNothing, Reason::kTooFewSamples};
    if (evidence.cached_share >= 0.9) return {Need::kNothing, Reason::kCached};
    if (host.nodes < 2 || !evidence.spans_nodes) {
        return evidence.scattered_share >= kOftenScattered ? Finding{Need::kHugePages, Reason::kRandomlyRead}
                                                           : Finding{Need::kNothing, Reason::kOnOneNode};
    }
    if (const Revisits* parts = own_parts(evidence)) return for_partitioned(evidence, *parts);
    if (is_surely_shared(evidence)) return for_shared(evidence, host);
    // It suits shared parts too, which it spreads. But where pages were seen to lie well, nothing need change.
    return {evidence.remote_share.value_or(1) < kHardlyRemote ? Need::kNothing : Need::kFollow,
            Reason::kSharingUnknown};
}

}  // namespace

std::optional<double> shared_share(const Revisits& revisits, unsigned threads) {
    constexpr double kEnoughRevisits = 8;
    if (threads < 2 || revisits.all < kEnoughRevisits) return std::nullopt;
    // Even where all use all of it, a thread follows itself at times.
    return std::min(revisits.by_others / revisits.all * threads / (threads - 1), 1.0);
}

Verdict decide(const Evidence& evidence, const Host& host) {
    const auto [need, reason] = find_need(evidence, host);
    return {need, reason, slow_tier_cost(evidence.stalls, host.write_cost)};
}

std::string_view place_for(Need need) {
    switch (need) {
        case Need::kFollow:
            return "follow";
        case Need::kBlock:
            return "block";
        case Need::kInterleave:
            return "interleave";
        case Need::kCopyForEachNode:
        case Need::kCopyForAllRanks:
            return "replicate";
        default:
            return "pool";
    }
}

std::string_view describe(Reason reason) {
    switch (reason) {
        case Reason::kShortLived:
            return "its blocks are short-lived";
        case Reason::kEqualInRanks:
            return "it is the same in every rank, and not written";
        case Reason::kTooFewSamples:
            return "too few samples show it in use";
        case Reason::kCached:
            return "what is used of it stays in the caches";
        case Reason::kOnOneNode:
            return "its users run on one node";
        case Reason::kRandomlyRead:
            return "it is read at random";
        case Reason::kFilledByUsers:
            return "each thread uses the part that it first touched";
        case Reason::kFilledByAnother:
            return "one thread first touched it, and others use parts of their own";
        case Reason::kFilledInOtherParts:
            return "each thread uses a part of its own, but not the one that it filled";
        case Reason::kFillUnknown:
            return "each thread uses parts of its own, and nothing shows that it first touched them";
        case Reason::kSeenRemote:
            return "each thread uses a part of its own, which often lies on another node";
        case Reason::kSharingUnknown:
            return "the samples do not tell whether its threads share it";
        case Reason::kSharedAndWritten:
            return "threads share it, and it is written";
        case Reason::kSharedAndReadOnly:
            return "threads share it, and only read it";
        case Reason::kUnseenWriter:
            return "threads share it, and it could be written unseen";
        case Reason::kSparse:
            return "threads share it, and most of it is never touched";
        case Reason::kUnsteerable:
            return "threads share it, and read it in libc or in generated code, which cannot be steered to copies";
        case Reason::kNoRoomForCopies:
            return "threads share it, and there is no room for a copy on each node";
    }
    return "";
}

}  // namespace memplace::model
