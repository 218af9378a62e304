// Where a rule's blocks go, resolved for one machine. Plain data: safe anywhere, inside malloc too.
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
        return binding == Binding::kNone && huge_pages == HugePages::kAsSystem && !pool && !lock &&
               !tiering.has_account() && !replicate;
    }
    bool wants_transparent_huge_pages() const {
        return huge_pages == HugePages::kTransparent || huge_pages == HugePages::kAlways;
    }
    /// Transparent ones stand in where the reserved pool is empty.
    bool takes_huge_pages_at_once() const {
        return huge_pages == HugePages::kAlways || huge_pages == HugePages::kReserved;
    }

    Binding binding = Binding::kNone;
    Striping striping = Striping::kNone;
    HugePages huge_pages = HugePages::kAsSystem;
    bool pool = false;             ///< freed blocks stay faulted in, for the next ones
    bool zero = true;              ///< a block that glibc would map afresh reads as zeroes
    bool huge_by_default = false;  ///< the system gives transparent huge pages to programs that do not ask
    bool lock = false;
    bool replicate = false;       ///< see Replication
    bool migrate = false;         ///< see Migration
    bool by_first_touch = false;  ///< a page's node depends on which thread touches it first
    bool may_overflow = false;    ///< the kernel may use other nodes without a word, so pages must be counted
    Bytes reserved_page = 0;      ///< the page size, with HugePages::kReserved
    NodeSet nodes;
    Array<Stripe> stripes;
    Tiering tiering;
};

}  // namespace memplace::plan
