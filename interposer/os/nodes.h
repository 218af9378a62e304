// Binds memory to the nodes of one of a plan's levels: a range, the pages that it already has, or everything in the
// process that has no memory policy. Any thread may call these; none allocates or changes errno.
#pragma once

#include <array>

#include "interposer/os/error.h"
#include "policy/plan/tiers.h"

namespace memplace::os {

/// Governs the pages of the range from now on. Before Linux 5.15 only one node can be preferred: the caller's nearest.
Error bind_to_level(Range range, const plan::Level& level, const plan::Tiers& tiers);

/// Brings pages that exist to a level, each to the node that is nearest to where it is. The caller serialises its use.
class Mover {
public:
    /// The range is bound to the level already. False if some pages stay: a child shares them, or a device holds them.
    bool move(Range range, const plan::Level& level, const plan::Tiers& tiers);

private:
    static constexpr std::size_t kBatch = 512;
    bool move_batch(Range range, const plan::Level& level, const plan::Tiers& tiers);

    std::array<Address, kBatch> pages_;
    std::array<int, kBatch> targets_;
    std::array<int, kBatch> results_;
};

/// For the calling thread and all that it starts. The process's private pages so far are moved too, where they can be.
Error set_default_level(const plan::Level& level, const plan::Tiers& tiers);

/// Whether the calling thread has a memory policy that names nodes.
bool has_policy_of_nodes();

/// How many pages the kernel has demoted on this host since it started.
std::uint64_t demoted_pages();

}  // namespace memplace::os
