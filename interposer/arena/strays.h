// Brings back pages that the kernel has put on another node than their policy names, once that node has room or page
// cache to drop. The policy is read from the kernel, so it serves places, stripes and budgets alike.
// For the helper thread alone.
#pragma once

#include <array>
#include <span>

#include "interposer/arena/arena.h"
#include "interposer/base/callback.h"
#include "interposer/os/memory.h"

namespace memplace::arena {

class StrayMover {
public:
    /// Looks at the arenas' mappings, if pages may have strayed since the last look and that was long enough ago.
    /// Entries may be null. `page_faults` are the program's so far. It stops early if `pause` sets its flag.
    void tend(std::span<Arena* const> arenas, Nanoseconds now, std::uint64_t page_faults, Callback<bool&> pause);

private:
    static constexpr std::size_t kBatch = 512;

    /// Of one batch of pages in a mapping.
    struct Verdict {
        NodeSet keeps;      ///< pages on these nodes stay
        NodeSet receivers;  ///< the others go to the nearest of these that has room
    };

    /// `mapping` is anonymous and has one policy. `evens_out`: if that interleaves, each node is due an equal part.
    void visit(Range mapping, bool evens_out, Callback<bool&> pause);
    Verdict judge(const os::Policy& policy, bool evens_out) const;
    /// Finds the nodes of every `step`th page, and returns how many it has asked for.
    std::size_t locate(Range batch, std::size_t step);
    void move(Range batch, const Verdict& verdict);

    Bytes moved_ = 0;
    bool is_unfinished_ = false;
    std::uint64_t page_faults_seen_ = 0;
    Nanoseconds next_look_ = 0;
    NodeSet full_;                         ///< in this round
    std::array<Bytes, kMaxNodes> held_{};  ///< of the mapping, so far
    std::array<Address, kBatch> pages_{};
    std::array<int, kBatch> nodes_{};
    std::array<int, kBatch> targets_{};
};

}  // namespace memplace::arena
