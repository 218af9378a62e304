// Decides which blocks of one heap get pages that have been used before, and which pages are kept when a block is
// freed. Pure logic; the caller serialises its use.
//
// A heap starts out as glibc does: see glibc.h. A pool goes beyond that only for a site that has come back for more
// soon after it freed a block, and that has filled its blocks.
#pragma once

#include <array>
#include <optional>

#include "interposer/arena/glibc.h"
#include "interposer/arena/span.h"
#include "policy/plan/placement.h"

namespace memplace::arena {

/// Where first touch decides the node, smaller blocks may get pages that a thread of the same node has used.
inline constexpr Bytes kSmallestFirstTouched = 256 * kKiB;

/// How a block has been used, as found when it is freed.
struct Evidence {
    bool is_dense = true;
    bool is_spread = false;        ///< some of its pages lie on other nodes than the heap's
    bool suits_huge_pages = true;  ///< hardly any huge page would join pages of two nodes
};

class Recycling {
public:
    enum class Source : std::uint8_t { kFresh, kIdle, kReserved };
    enum class Fate : std::uint8_t { kRelease, kIdle, kReserve };

    struct Grant {
        Source source = Source::kFresh;
        bool is_mapped = false;
        bool is_trusted = false;  ///< its site has filled as much before, so huge pages are likely to waste nothing
    };

    /// Blocks from `smallest_laid_out` on have a layout of their own. `keeps_pages` is the backing's.
    Recycling(const plan::Placement& placement, Bytes smallest_laid_out, bool keeps_pages);

    // These three need no lock.
    bool would_be_mapped(Bytes requested) const;
    /// Whether a block of that size may have any pages of the heap, whatever its site.
    bool takes_any_pages(Bytes requested) const;
    /// Whether on_free has a use for evidence on such a block.
    bool wants_evidence(const Use& use) const;

    /// `idle` is what the heap holds idle now, and `room` what it can hand out without passing its peak.
    Grant on_take(const Use& use, Bytes idle, Bytes room, Nanoseconds now);
    void note_reuse(Bytes size) { earned_ -= std::min(earned_, size); }
    /// `size` is the span's.
    Fate on_free(const Use& use, Bytes size, std::optional<Evidence> evidence, Bytes idle, Nanoseconds now);

    /// What glibc would keep at the top of its heap.
    Bytes allowance() const { return 2 * threshold_.load(std::memory_order_relaxed); }
    /// What sites that come back have freed, and not yet taken again.
    Bytes earned() const { return earned_; }

private:
    struct Site {
        SiteKey key;
        bool has_freed;
        bool recurs;
        bool is_sparse;
        bool is_spread;
        bool shuns_huge_pages;
        std::uint8_t penalty;   ///< grows each time that trust in it proves wrong
        std::uint8_t distrust;  ///< how many dense blocks it has yet to free before it is trusted again
        std::uint8_t trusted_blocks;
        Bytes dense_bytes;  ///< that it has filled and freed, and not yet taken again
        Nanoseconds freed_at;
        Nanoseconds seen_at;
    };

    Site& find(SiteKey key, Nanoseconds now);
    bool needs_untouched_pages(Bytes requested) const;
    bool is_first_touched(Bytes requested) const;
    Grant grant_largest(const Use& use, Bytes room, Site& site) const;
    bool learn_from_largest(const Use& use, Bytes size, Site& site) const;

    const plan::Placement& placement_;
    Bytes smallest_untouched_;
    bool keeps_pages_;
    std::atomic<Bytes> threshold_{kFirstMmapThreshold};
    Bytes earned_ = 0;
    std::array<std::array<Site, 4>, 256> sites_{};  ///< by key; a new site displaces the one that was seen longest ago
};

}  // namespace memplace::arena
