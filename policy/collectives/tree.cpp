#include "policy/collectives/tree.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace memplace::collectives {
namespace {

constexpr int kFlagsPerLine = 64;

// When `rank` has heard from its whole subtree: each child writes a line, and the parent reads them in turn.
int gathered(const Tree& tree, int rank = 0) {
    int time = 0;
    for (const int child : tree.children(rank)) time = std::max(time, gathered(tree, child) + 1) + 1;
    return time;
}

// When the last rank below `rank` has the news. Farthest first, a parent writes a line for each child, which reads it;
// or it writes one line, which its children read in turn. Both take the same number of transfers.
int spread(const Tree& tree, int rank = 0) {
    const std::span<const int> children = tree.children(rank);
    int latest = 0;
    for (std::size_t turn = 1; turn <= children.size(); ++turn) {
        latest = std::max(latest, static_cast<int>(turn) + 1 + spread(tree, children[children.size() - turn]));
    }
    return latest;
}

}  // namespace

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

std::optional<int> critical_transfers(Collective collective, Algorithm algorithm, std::span<const Location> ranks,
                                      int degree) {
    const int others = static_cast<int>(ranks.size()) - 1;
    const Tree tree = Tree::of_degree(ranks, degree);
    switch (algorithm) {
        case Algorithm::kCentralized1:  // ranks queue to write a line and again to read it; the root visits each twice
            return 2 * std::min(others, kFlagsPerLine) + 2 * (others / kFlagsPerLine + 1);
        case Algorithm::kCentralized2:  // one write, the root's read and write of every line, one read
            return 2 * others + 2;
        case Algorithm::kDissemination:
            return 2 * static_cast<int>(std::bit_width(static_cast<unsigned>(others)));
        case Algorithm::kTournament:
            return gathered(Tree::tournament(ranks)) + spread(tree);
        case Algorithm::kBinomial:
            return gathered(Tree::binomial(ranks)) + spread(tree);
        case Algorithm::kTree:
            return (collective == Collective::kBroadcast ? 0 : gathered(tree)) +
                   (collective == Collective::kReduce ? 0 : spread(tree));
        case Algorithm::kCentralized:
        case Algorithm::kDoubleBuffered:
        case Algorithm::kPipelined:
        case Algorithm::kFlat:  // one write, then a read by, or of, each other rank
            return 1 + others;
        case Algorithm::kLibrary:
        case Algorithm::kSingleCopy:
        case Algorithm::kPartitioned:
            break;
    }
    return std::nullopt;
}

}  // namespace memplace::collectives
