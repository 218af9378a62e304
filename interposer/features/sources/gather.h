// Moves pages that exist already to where the memory policy of their mapping would have put them. A file's pages need
// that always, since the page cache heeds no mapping's policy. The policy is read from the kernel, so this serves
// places, stripes and budgets alike. Any thread may use a Gatherer of its own.
#pragma once

#include <array>
#include <optional>

#include "interposer/features/sources/regions.h"
#include "interposer/os/memory.h"

namespace memplace::sources {

class Gatherer {
public:
    /// `evens_out`: where the policy interleaves, each page has one right node, and not any of the policy's.
    /// Among several nodes, pages go to the one nearest to `home`, or without that to the one nearest to them.
    Gatherer(const Region& region, const plan::Tiers& tiers, bool evens_out, std::optional<Node> home);
    Gatherer(const Gatherer&) = delete;
    ~Gatherer();

    /// The most that the calls below take at once. Parts start at multiples of it in the file.
    static Bytes part_size() { return kPages * os::page_size(); }
    /// The part of the region that starts at that address.
    Range part_at(Address begin) const;

    /// Whether a few pages of the range, evenly spread, include one on a wrong node. `fetches`: they are read first.
    bool finds_strays(Range range, bool fetches);
    /// Moves the pages that this process has mapped. Returns how much could not move because others map it too.
    Bytes gather(Range part);

    /// So much of a region goes to one node before it is the next one's turn.
    static Bytes turn_of(Bytes size);
    /// The page cache may hold so much in one piece, which moves as a whole.
    static constexpr Bytes kLargestFolio = 2 * kMiB;

private:
    static constexpr std::size_t kPages = 2048;
    struct Scratch {
        std::array<Address, kPages> pages;
        std::array<int, kPages> nodes;
        std::array<int, kPages> targets;
    };

    bool prepare();
    /// Keeps those of the first `count` pages that must move, with their targets, and returns how many those are.
    std::size_t keep_strays(std::size_t count);
    Node target_of(Address page, Node now);

    const Region& region_;
    const plan::Tiers& tiers_;
    bool evens_out_;
    std::optional<Node> home_;
    Bytes turn_;
    Range memory_;  ///< for the scratch, which is too large for the program's stack
    Scratch* scratch_ = nullptr;
    Range policy_range_;
    os::Policy policy_;
};

}  // namespace memplace::sources
