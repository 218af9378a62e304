#include "policy/collectives/cost.h"

#include <algorithm>
#include <bit>

#include "policy/collectives/tree.h"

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
