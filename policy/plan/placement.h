// Where a rule's blocks go, resolved for one machine. Plain data: safe anywhere, inside malloc too.
#pragma once

#include <cstdint>

#include "policy/base/node_set.h"
#include "policy/plan/array.h"
#include "policy/plan/tiers.h"

namespace memplace::plan {

/// Layouts for which the kernel has no policy, so that each block is laid out by itself.
enum class Striping : std::uint8_t { kNone, kWeighted, kSlices };

enum class HugePages : std::uint8_t { kAsSystem, kNever, kTransparent, kReserved };

struct Stripe {
    Node node = 0;
    std::uint32_t weight = 1;
};

struct Placement {
    /// Whether the blocks stay with the program's own allocator.
    bool leaves_alone() const {
        return binding == Binding::kNone && huge_pages == HugePages::kAsSystem && !pool && !lock &&
               !tiering.keeps_books() && !replicate;
    }

    Binding binding = Binding::kNone;
    Striping striping = Striping::kNone;
    HugePages huge_pages = HugePages::kAsSystem;
    bool pool = false;  ///< freed blocks stay faulted in, for the next ones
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
