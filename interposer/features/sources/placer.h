// Makes static data and mappings behave as their rules say: nodes, budgets, page size and locking. Unlike a heap's
// addresses, these are the program's own, so nothing here may change what they hold or touch a neighbour's pages.
// Any thread may call it, with no lock held.
#pragma once

#include "interposer/arena/arena.h"
#include "interposer/features/sources/regions.h"
#include "interposer/os/page_state.h"

namespace memplace::sources {

/// Which pages a region may have when it is placed.
enum class Contents : std::uint8_t {
    kNone,
    kMapped,     ///< those that this process has touched
    kMoved,      ///< the same, and they were placed before mremap moved them
    kShared,     ///< also those that other processes have touched
    kNewFile,    ///< those of a file that has just been mapped
    kReadAhead,  ///< the same, and the program has had them mapped at once
};

class Placer {
public:
    /// Entries of `arenas` may be null.
    Placer(const plan::Plan& plan, std::span<arena::Arena* const> arenas) : plan_(plan), arenas_(arenas) {}

    /// The region is in the index, and its rule has an arena.
    void place(Region& region, Contents contents);
    /// Before it leaves the index.
    void release(const Region& region, object::End end) const;

    /// Whether regions of that rule need `tend`.
    static bool needs_tending(const plan::Rule& rule);
    /// Moves the pages that the page cache has put on a wrong node since, and gives dense memory huge pages. It works
    /// for a tenth of a second at most, and is for one thread of our own.
    void tend(Regions& regions);

private:
    bool claim_mappings(std::int64_t count);
    void bind(const arena::Backing& backing, Range range);
    void fetch_and_gather(const arena::Backing& backing, const Region& region, Contents contents) const;
    Address tend_region(const Region& region, Address begin, Nanoseconds deadline) const;

    const plan::Plan& plan_;
    std::span<arena::Arena* const> arenas_;
    std::atomic<std::int64_t> mappings_left_{4096};  ///< before they are counted again
    std::atomic<bool> has_too_many_mappings_{false};

    // For `tend`, which goes through the regions in passes.
    Address next_address_ = 0;
    Nanoseconds next_pass_ = 0;
    Nanoseconds time_in_pass_ = 0;
    std::uint64_t page_faults_seen_ = 0;
};

}  // namespace memplace::sources
