// Lays blocks out over nodes in ways for which the kernel has no policy: by weights, or in one slice for each node.
//
// A large block gets a memory policy for each stripe, so its pages still come when they are touched. That takes a
// mapping for each, and a process may have only 65,530. So other blocks have their pages faulted in at once, node by
// node, and then share their heap's mapping again.
#pragma once

#include <algorithm>
#include <cstdint>

#include "interposer/arena/backing.h"

namespace memplace::arena {

/// A pattern of stripes that repeats every `period` bytes from `origin`.
struct Pattern {
    /// Calls `each` with the parts of `range` that stripe number `index` covers. They start at multiples of `page`.
    template <typename Each>
    void for_each_part(Range range, std::size_t index, const Each& each) const {
        std::uint64_t before = 0;
        std::uint64_t total = 0;
        for (std::size_t i = 0; i < stripes.size(); ++i) {
            if (i == index) before = total;
            total += stripes[i].weight;
        }
        const auto boundary = [&](Address start, std::uint64_t weight) {
            const Address exact = start + period / total * weight + period % total * weight / total;
            return exact >= range.end ? range.end : std::max(round_down(exact, page), range.begin);
        };
        for (Address start = range.begin - (range.begin - origin) % period; start < range.end; start += period) {
            const Range part{boundary(start, before), boundary(start, before + stripes[index].weight)};
            if (!part.empty()) each(part);
        }
    }

    const plan::Array<plan::Stripe>& stripes;
    Address origin;
    Bytes period;
    Bytes page;
};

/// Whether a block may add so many mappings to the process. They count until undo_layout.
bool claim_mappings(std::uint32_t count);

/// Blocks from this size on have a layout of their own, so they need pages that were never touched.
Bytes smallest_laid_out_alone(const plan::Placement& placement);

/// Gives each stripe of the block a memory policy, which takes that many mappings.
void bind_stripes(const Backing& backing, Range block);
std::uint32_t mappings_of_stripes(const plan::Placement& placement, Bytes size);

/// `untouched` is the part of `block` whose pages are not there yet. Returns how many mappings it has added.
std::uint32_t lay_out(const Backing& backing, Range block, Range untouched);

/// Call it when a block that has added mappings is freed.
void undo_layout(const Backing& backing, Range block, std::uint32_t mappings);

}  // namespace memplace::arena
