// What the summary says of one replicating rule. Processes add to it in memory that they share, without a lock.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "interposer/base/text.h"
#include "policy/base/node_set.h"
#include "policy/base/units.h"
#include "policy/plan/replication.h"

namespace memplace::replica {

/// Why a rule gets less than it asks for.
enum class Obstacle : std::uint8_t {
    kNoSteering,
    kNoRoom,
    kNoCopies,
    kNoMappings,
    kNoSignal,
    kUnseenWriter,
    kRefusedObject,
    kCount
};
inline constexpr std::size_t kObstacles = static_cast<std::size_t>(Obstacle::kCount);

/// Why a read of replicated data went to the original.
enum class Unsteered : std::uint8_t {
    kNotYetSealed,
    kWritten,
    kPinned,
    kNotYetFound,
    kLeftAlone,
    kMixedLoad,
    kPartlySealed,
    kCount
};

/// A text that is set once, by whoever comes first. All zeroes is an empty one.
class OnceText {
public:
    using Text = memplace::Text<255>;

    /// Returns whether this call has set it.
    bool set(std::string_view text) {
        if (is_claimed_.exchange(true)) return false;
        text_ << text;
        is_set_ = true;
        return true;
    }
    std::string_view view() const { return is_set_ ? text_.view() : std::string_view(); }

private:
    std::atomic<bool> is_claimed_;
    std::atomic<bool> is_set_;
    Text text_;
};

/// A process's amounts, when most of its data was sealed.
template <typename Count>
struct Amounts {
    Count sealed;
    Count saved;                                  ///< mapped from the copies of other processes
    Count interleaved;                            ///< of the sealed bytes
    Count written;                                ///< not sealed, since it keeps being written
    Count pinned;                                 ///< not sealed, since others may write to it
    Count sparse;                                 ///< not sealed, since a copy would hold many untouched pages
    std::array<Count, plan::kMaxCopies> by_copy;  ///< under the first copy that each place serves
    std::array<Count, kMaxNodes> strays_by_node;  ///< the parts of copies that the kernel has put on other nodes
};

/// All zeroes is a rule that has done nothing.
struct Figures {
    using Count = std::atomic<std::uint64_t>;

    const OnceText& obstacle(Obstacle kind) const { return obstacles[static_cast<std::size_t>(kind)]; }

    /// Replaces one process's share.
    void add(const Amounts<Bytes>& now, const Amounts<Bytes>& before) {
        bytes.sealed += now.sealed - before.sealed;
        bytes.saved += now.saved - before.saved;
        bytes.interleaved += now.interleaved - before.interleaved;
        bytes.written += now.written - before.written;
        bytes.pinned += now.pinned - before.pinned;
        bytes.sparse += now.sparse - before.sparse;
        for (std::size_t copy = 0; copy < plan::kMaxCopies; ++copy)
            bytes.by_copy[copy] += now.by_copy[copy] - before.by_copy[copy];
        for (Node node = 0; node < kMaxNodes; ++node) {
            if (const Bytes change = now.strays_by_node[node] - before.strays_by_node[node])
                bytes.strays_by_node[node] += change;
        }
        ++revision;
    }

    Count revision;  ///< counts the changes that are worth a new summary
    Amounts<Count> bytes;
    std::array<std::atomic<Node>, plan::kMaxCopies> node_of_copy;
    Count sealed_writes;  ///< each has opened a chunk

    Count steered_functions;
    Count steered_loads;
    Count functions_left_alone;
    OnceText why_left_alone;
    Count samples;
    // Sampled reads, weighted by the time that they stand for.
    Count reads;
    Count steered_reads;
    std::array<Count, static_cast<std::size_t>(Unsteered::kCount)> unsteered_reads;
    Count located_reads;  ///< whose page's node the kernel has told
    Count local_reads;

    std::array<OnceText, kObstacles> obstacles;
    std::array<std::atomic<bool>, kObstacles> said;  ///< to the user, by any process
    std::atomic<bool> has_explained_shortfall;       ///< likewise
};

}  // namespace memplace::replica
