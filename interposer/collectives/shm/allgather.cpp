#include <cstring>

#include "interposer/collectives/shm/algorithms.h"
#include "interposer/collectives/shm/copy.h"
#include "interposer/collectives/shm/pieces.h"

namespace memplace::collectives {
namespace {

std::byte* block_of(std::byte* all, std::size_t bytes, int rank) {
    return all + bytes * static_cast<std::size_t>(rank);
}

// Everyone posts its block and reads all the others, each starting at a different one.
void gather_flat(Team& team, const std::byte* mine, std::byte* all, std::size_t bytes) {
    std::byte* const own = block_of(all, bytes, team.rank());
    for_each_piece(bytes, kBufferBytes, [&](Piece piece) {
        const Step step = team.begin(piece.bytes);
        team.fill(team.claim(step), mine + piece.offset, piece.bytes);
        team.post(step);
        if (mine != own) copy_bytes(own + piece.offset, mine + piece.offset, piece.bytes);
        for (int distance = 1; distance < team.size(); ++distance) {
            const int other = (team.rank() + distance) % team.size();
            copy_bytes(block_of(all, bytes, other) + piece.offset, team.await(other, step), piece.bytes);
        }
        team.finish_exchange(step);
    });
}

// Straight from the other ranks' own memory.
bool gather_copying_once(Team& team, const std::byte* mine, std::byte* all, std::size_t bytes) {
    bool copied = true;
    exchange(team, mine, [&](int other, const std::byte* theirs) {
        copied = copied && team.surroundings().read(other, theirs, block_of(all, bytes, other), bytes);
    });
    std::byte* const own = block_of(all, bytes, team.rank());
    if (mine != own) std::memcpy(own, mine, bytes);
    return all_agree(team, copied);
}

}  // namespace

void allgather(Team& team, Algorithm algorithm, const std::byte* mine, std::byte* all, std::size_t bytes) {
    if (algorithm == Algorithm::kSingleCopy && gather_copying_once(team, mine, all, bytes)) return;
    gather_flat(team, mine, all, bytes);
}

}  // namespace memplace::collectives
