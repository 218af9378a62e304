#include "policy/collectives/tree.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace memplace::collectives {

// Joins the ranks of each narrowest domain under the lowest of them, then those leaders within the next domain out,
// and so on. `parent_of` gives the shape within a domain, in positions among its members.
template <typename ParentOf>
Tree::Tree(std::span<const Location> ranks, ParentOf parent_of) : nodes_(ranks.size()) {
    std::vector<std::size_t> leaders(ranks.size());
    std::iota(leaders.begin(), leaders.end(), 0);
    for (auto levels = static_cast<std::ptrdiff_t>(Location{}.size()); levels >= 0; --levels) {
        std::vector<std::vector<std::size_t>> domains;
        for (const std::size_t rank : leaders) {
            const auto domain = std::ranges::find_if(domains, [&](const auto& members) {
                return std::equal(ranks[rank].begin(), ranks[rank].begin() + levels, ranks[members[0]].begin());
            });
            (domain == domains.end() ? domains.emplace_back() : *domain).push_back(rank);
        }
        leaders.clear();
        for (const auto& members : domains) {
            leaders.push_back(members[0]);
            for (std::size_t position = 1; position < members.size(); ++position) {
                const std::size_t above = members[parent_of(position)];
                nodes_[members[position]].parent = static_cast<int>(above);
                nodes_[above].children.push_back(static_cast<int>(members[position]));
            }
        }
    }
}

Tree Tree::of_degree(std::span<const Location> ranks, int degree) {
    return {ranks, [degree](std::size_t position) { return (position - 1) / static_cast<std::size_t>(degree); }};
}

Tree Tree::binomial(std::span<const Location> ranks) {
    return {ranks, [](std::size_t position) { return position - std::bit_floor(position); }};
}

Tree Tree::tournament(std::span<const Location> ranks) {
    return {ranks, [](std::size_t position) { return position & (position - 1); }};
}

int Tree::towards(int rank, int goal) const {
    if (rank == goal) return kNoRank;
    for (int below = goal; below != kNoRank; below = parent(below)) {
        if (parent(below) == rank) return below;
    }
    return parent(rank);
}

}  // namespace memplace::collectives
