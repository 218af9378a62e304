// Reductions. The order of operands is fixed by the algorithm, the rank count and the root, never by timing.
#include "interposer/collectives/shm/algorithms.h"
#include "interposer/collectives/shm/copy.h"
#include "interposer/collectives/shm/pieces.h"

namespace memplace::collectives {
namespace {

// The reduction of one piece of a message.
struct Reduction {
    Team& team;
    const Combiner& combine;
    int root;
    const std::byte* mine;
    std::byte* result;  // null where the result is not due
    std::size_t bytes;

    // Combines one part of all ranks' posts into `out`, in rank order. `own` stands in for this rank's post.
    void fold(const Step& step, Piece part, const std::byte* own, std::byte* out) const {
        const auto operand = [&](int rank) {
            return (rank == team.rank() ? own : team.await(rank, step)) + part.offset;
        };
        const std::byte* left = operand(0);
        for (int rank = 1; rank < team.size(); ++rank) {
            combine(out, left, operand(rank), part.bytes);
            left = out;
        }
    }

    // Whoever needs the result reads every post.
    void flat() const {
        const Step step = team.begin(bytes);
        // In place, the result would overwrite our operand before its turn, so we read that from a copy.
        const bool overwritten = mine == result && team.rank() != 0;
        const std::byte* own = mine;
        if (team.rank() != root || overwritten) {
            std::byte* const posted = team.claim(step);
            team.fill(posted, mine, bytes);
            team.post(step);
            if (overwritten) own = posted;
        }
        if (result == nullptr) return team.finish(step);
        fold(step, {0, bytes}, own, result);
        team.finish_exchange(step);
    }

    // Each rank combines what its neighbours away from the root have posted.
    void along_tree() const {
        const Tree& tree = combine.any_order ? team.trees().by_domain : team.trees().by_rank;
        const int onward = tree.towards(team.rank(), root == kAllRanks ? 0 : root);
        const Step step = team.begin(bytes);
        std::byte* const out = onward == kNoRank ? result : team.claim(step);
        const std::byte* left = mine;
        const auto take = [&](int neighbour) {
            if (neighbour == onward || neighbour == kNoRank) return;
            combine(out, left, team.await(neighbour, step), bytes);
            left = out;
        };
        for (const int child : tree.children(team.rank())) take(child);
        take(tree.parent(team.rank()));
        if (left != out) copy_bytes(out, left, bytes);
        if (onward != kNoRank) team.post(step);
        team.finish(step);
        if (root == kAllRanks) broadcast(team, Algorithm::kTree, result, bytes, 0);
    }

    // Each rank combines one share of all posts, and posts that for those who need the result.
    void partitioned() const {
        const std::size_t unit = kLineBytes % combine.unit == 0 ? kLineBytes : combine.unit;
        const Piece share = share_of(bytes, unit, team.rank(), team.size());
        const std::size_t after = share.offset + share.bytes;

        const Step operands = team.begin(bytes);
        std::byte* const posted = team.claim(operands);
        team.fill(posted, mine, share.offset);
        team.fill(posted + after, mine + after, bytes - after);
        team.post(operands);

        const Step results = team.begin(bytes);
        std::byte* const combined = team.claim(results);
        if (share.bytes != 0) fold(operands, share, mine, combined);
        team.finish(operands);
        team.post(results);
        if (result == nullptr) return team.finish(results);

        for (int distance = 0; distance < team.size(); ++distance) {
            const int other = (team.rank() + distance) % team.size();
            const Piece theirs = share_of(bytes, unit, other, team.size());
            copy_bytes(result + theirs.offset, team.await(other, results), theirs.bytes);
        }
        team.finish_exchange(results);
    }
};

}  // namespace

void reduce(Team& team, Algorithm algorithm, const std::byte* mine, std::byte* result, std::size_t bytes,
            const Combiner& combine, int root) {
    if (team.size() == 1) {
        if (result != mine) copy_bytes(result, mine, bytes);
        return;
    }
    const bool due = root == kAllRanks || root == team.rank();
    const bool streams = root != kAllRanks && algorithm != Algorithm::kPartitioned;
    const std::size_t room = streams ? streaming_piece(bytes) : kBufferBytes;
    const std::size_t largest = bytes <= room ? room : std::max(room - room % combine.unit, combine.unit);
    for_each_piece(bytes, largest, [&](Piece piece) {
        const Reduction reduction{team,       combine, root, mine + piece.offset, due ? result + piece.offset : nullptr,
                                  piece.bytes};
        switch (algorithm) {
            case Algorithm::kTree:
                return reduction.along_tree();
            case Algorithm::kPartitioned:
                return reduction.partitioned();
            default:
                return reduction.flat();
        }
    });
}

}  // namespace memplace::collectives
