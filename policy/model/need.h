// Decides what an object needs, from the evidence about it and a machine. `advise` asks after a run, and `auto` during
// one. Pure functions of plain data, which the preload may call in any state.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "policy/model/stalls.h"

namespace memplace::model {

/// With fewer samples, nothing is concluded from them.
inline constexpr double kEnoughSamples = 32;

/// How samples have met, in an object that is cut into equal parts.
struct Revisits {
    Revisits& operator+=(const Revisits& other) {
        all += other.all;
        by_others += other.by_others;
        filled += other.filled;
        filled_by_others += other.filled_by_others;
        return *this;
    }

    double all = 0;        ///< samples in a part that an earlier burst had visited
    double by_others = 0;  ///< those of them that came from another thread than that burst
    double filled = 0;     ///< samples in a part whose fill had been sampled, and the same again
    double filled_by_others = 0;
};

/// Samples meet soonest in large parts, and only small ones tell a cyclic partition from sharing. So there are three
/// sizes: a 32nd of the object, a 512th, and a page.
using RevisitsBySize = std::array<Revisits, 3>;

/// Near 0 if each of the threads keeps to parts of its own, and near 1 if all use all of them. Nothing if too few
/// samples have met to tell.
std::optional<double> shared_share(const Revisits& revisits, unsigned threads);

/// Who first touched an object's pages, by the kernel's account.
enum class FirstTouch : std::uint8_t {
    kUnknown,
    kByItsUsers,  ///< several threads, or the only one that uses it
    kByAnother,   ///< one thread, which is not its only user
};

/// What is known of one object in one process. Sizes are in bytes, and shares are from 0 to 1. What is unknown keeps
/// its default.
struct Evidence {
    double bytes = 0;
    double touched_share = 1;  ///< of its pages, by the kernel's account
    double equal_share = 0;    ///< of its bytes, those that are the same in all ranks
    bool is_short_lived = false;
    bool is_written = false;  ///< once it has been filled, by its contents or by samples
    FirstTouch first_touch = FirstTouch::kUnknown;

    double samples = 0;        ///< of reads and writes after the fill
    unsigned threads = 0;      ///< that those came from
    bool spans_nodes = false;  ///< its users run on other nodes than one, or will
    RevisitsBySize revisits{};
    double scattered_share = 0;  ///< of its repeated reads, those that jumped a page or more
    double cached_share = 0;     ///< of the cache lines that were sampled, those that a cache held
    /// Of the samples, those from code that cannot be steered to copies, such as libc's or a JIT compiler's.
    double unsteerable_share = 0;
    /// Of the samples, those whose page lay on another node. Only if its users were seen on several nodes.
    std::optional<double> remote_share;
    /// Of the samples, those that `block` would have made local. Only if its users are bound to their nodes.
    double sliced_share = 0;
    Stalls stalls;
};

/// The host that the process runs on, as far as the decision depends on it.
struct Host {
    unsigned nodes = 1;         ///< that CPUs have for their own
    unsigned ranks = 1;         ///< of the job, on this host
    double room_for_copy = 0;   ///< the bytes that each node can spare for its copy of this object
    bool may_replicate = true;  ///< false if the process has a writer that memplace cannot see
    double write_cost = 1;      ///< of the slow tier, in reads
};

enum class Need : std::uint8_t {
    kNothing,     ///< what the built-in policy does is as good as anything
    kFirstTouch,  ///< each thread already has its part nearby
    kPool,
    kHugePages,
    kFollow,
    kBlock,
    kInterleave,
    kCopyForEachNode,
    kCopyForAllRanks,
};

constexpr bool is_replication(Need need) {
    return need == Need::kCopyForEachNode || need == Need::kCopyForAllRanks;
}

/// The finding that settled the need.
enum class Reason : std::uint8_t {
    kShortLived,
    kEqualInRanks,
    kTooFewSamples,  ///< more may yet show a need
    kCached,
    kOnOneNode,
    kRandomlyRead,
    kFilledByUsers,
    kFilledByAnother,
    kFilledInOtherParts,
    kFillUnknown,
    kSeenRemote,
    kSharingUnknown,  ///< more samples may yet show another need
    kSharedAndWritten,
    kSharedAndReadOnly,
    kUnseenWriter,
    kSparse,
    kUnsteerable,
    kNoRoomForCopies,
};

struct Verdict {
    Need need = Need::kNothing;
    Reason reason = Reason::kTooFewSamples;
    /// The time that it would add in the slow tier, in the unit of its stalls. The fast tier goes to the objects with
    /// the highest cost for each byte.
    double slow_tier_cost = 0;
};

Verdict decide(const Evidence& evidence, const Host& host);

/// The `place` that meets the need.
std::string_view place_for(Need need);
/// A clause about the object, such as "one thread first touched it, and each uses a part of its own".
std::string_view describe(Reason reason);

}  // namespace memplace::model
