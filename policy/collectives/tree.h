// Builds trees over the ranks of one host, such that only one edge leads into each cache or NUMA domain.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "policy/collectives/algorithm.h"
#include "policy/collectives/settings.h"

namespace memplace::collectives {

inline constexpr int kNoRank = -1;

// Rank 0 is always the root.
class Tree {
public:
    // Within a domain, member i is the parent of members degree * i + 1 to degree * i + degree.
    static Tree of_degree(std::span<const Location> ranks, int degree);
    // Member i is the parent of i + 2^j for every 2^j above i.
    static Tree binomial(std::span<const Location> ranks);
    // Member i beats i + 2^j in round j, for as long as it is a multiple of 2^(j + 1).
    static Tree tournament(std::span<const Location> ranks);

    int size() const { return static_cast<int>(nodes_.size()); }
    int parent(int rank) const { return node(rank).parent; }
    // Those in the narrowest domain come first.
    std::span<const int> children(int rank) const { return node(rank).children; }
    // The neighbour of `rank` on the path to `goal`, or kNoRank if it is there.
    int towards(int rank, int goal) const;

private:
    struct Node {
        int parent = kNoRank;
        std::vector<int> children;
    };

    template <typename ParentOf>
    Tree(std::span<const Location> ranks, ParentOf parent_of);

    const Node& node(int rank) const { return nodes_[static_cast<std::size_t>(rank)]; }

    std::vector<Node> nodes_;
};

// A model of what an 8-byte collective costs: the cache-line transfers on its critical path.
//
// Writing a line that another core has read is one transfer, and so is reading a line that another core has written.
// A core makes one transfer at a time, and a line serves one core at a time. Real cores overlap reads of different
// lines, so the model is too hard on the flat algorithms when ranks are few.
//
// Empty for the library, and for algorithms that are meant for large messages only.
std::optional<int> critical_transfers(Collective collective, Algorithm algorithm, std::span<const Location> ranks,
                                      int degree);

}  // namespace memplace::collectives
