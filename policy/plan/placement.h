// Where a rule's blocks go on one machine: their nodes, page size and reuse. policy/config sets the fields, and the
// arena asks the named questions. Plain data: safe anywhere, inside malloc too.
#pragma once

#include <cstdint>

#include "policy/base/node_set.h"
#include "policy/plan/array.h"
#include "policy/plan/tiers.h"

namespace memplace::plan {

/// Layouts for which the kernel has no policy, so that each block is laid out by itself.
enum class Striping : std::uint8_t { kNone, kWeighted, kSlices };

enum class HugePages : std::uint8_t {
    kAsSystem,
    kNever,
    kTransparent,  ///< where they cost neither memory nor locality
    kAlways,       ///< transparent ones, from the first touch
    kReserved,
};

struct Stripe {
    Node node = 0;
    std::uint32_t weight = 1;
};

struct Placement {
    /// Whether the blocks stay with the program's own allocator.
    bool leaves_alone() const {
        return !is_bound() && !advises_page_size() && !pool && !lock && !tiering.has_account() && !replicate;
    }

    bool is_bound() const { return binding != Binding::kNone; }
    bool binds_to_given_nodes() const { return is_bound() && binding != Binding::kLocal; }
    /// Migration takes pages from their nodes on purpose.
    bool stays_on_its_nodes() const { return is_bound() && !migrate; }
    bool has_choice_of_nodes() const { return by_first_touch || nodes.size() > 1; }
    bool first_touch_may_use_any_node() const { return by_first_touch && binding != Binding::kBind; }
    bool interleaves_evenly() const { return binding == Binding::kInterleave && !is_striped(); }
    bool is_striped() const { return striping != Striping::kNone; }
    bool is_sliced() const { return striping == Striping::kSlices; }
    bool is_weighted() const { return striping == Striping::kWeighted; }

    bool advises_page_size() const { return huge_pages != HugePages::kAsSystem; }
    bool forbids_huge_pages() const { return huge_pages == HugePages::kNever; }
    bool has_huge_pages_where_dense() const { return huge_pages == HugePages::kTransparent; }
    bool wants_transparent_huge_pages() const {
        return has_huge_pages_where_dense() || huge_pages == HugePages::kAlways;
    }
    bool has_reserved_pages() const { return huge_pages == HugePages::kReserved; }
    /// Transparent ones stand in where the reserved pool is empty.
    bool takes_huge_pages_at_once() const { return huge_pages == HugePages::kAlways || has_reserved_pages(); }

    /// Whether a page costs nothing until it is touched, and is as good at one address as at another.
    bool has_ordinary_pages() const { return !is_striped() && !lock && !has_reserved_pages(); }
    /// Whether memory is migrated or sealed in whole granules, not page by page.
    bool moves_in_granules() const { return replicate || (migrate && takes_huge_pages_at_once()); }

    Binding binding = Binding::kNone;
    Striping striping = Striping::kNone;
    HugePages huge_pages = HugePages::kAsSystem;
    bool pool = false;             ///< freed blocks stay faulted in, for the next ones
    bool zero = true;              ///< a block that glibc would map afresh reads as zeroes
    bool huge_by_default = false;  ///< the system gives transparent huge pages to programs that do not ask
    bool lock = false;
    bool replicate = false;       ///< see Replication
    bool migrate = false;         ///< see Migration
    bool follows = false;         ///< see Following
    bool decides = false;         ///< it also chooses between following, replicating and tiers during the run
    bool by_first_touch = false;  ///< a page's node depends on which thread touches it first
    bool may_overflow = false;    ///< the kernel may use other nodes without a word, so pages must be counted
    Bytes reserved_page = 0;      ///< the page size, with HugePages::kReserved
    NodeSet nodes;
    Array<Stripe> stripes;
    Tiering tiering;
};

}  // namespace memplace::plan
