// Broadcast and allgather: the collectives that only move data.

#include <array>
#include <cstring>

#include "interposer/collectives/shm/algorithms.h"
#include "interposer/collectives/shm/copy.h"
#include "interposer/collectives/shm/pieces.h"

namespace memplace::collectives {
namespace {

// The root fills `buffers` buffers in turn, and everyone else copies out of them.
void through_buffers(Team& team, std::byte* data, std::size_t bytes, int root, unsigned buffers, std::size_t largest) {
    for_each_piece(bytes, largest, [&](Piece piece) {
        const Step step = team.begin(piece.bytes, buffers);
        if (team.rank() == root) {
            team.fill(team.claim(step), data + piece.offset, piece.bytes);
            team.post(step);
        } else {
            copy_bytes(data + piece.offset, team.await(root, step), piece.bytes);
        }
        team.finish(step);
    });
}

// Each rank hears from its neighbour on the root's side, and tells the others, so a line has few readers and
// crosses into each domain once.
void along_tree(Team& team, std::byte* data, std::size_t bytes, int root) {
    const Tree& tree = team.trees().by_domain;
    const int source = tree.towards(team.rank(), root);
    const std::size_t neighbours = tree.children(team.rank()).size() + (team.rank() == 0 ? 0 : 1);
    for_each_piece(bytes, streaming_piece(bytes), [&](Piece piece) {
        const Step step = team.begin(piece.bytes);
        if (source != kNoRank) copy_bytes(data + piece.offset, team.await(source, step), piece.bytes);
        if (source == kNoRank || neighbours > 1) {
            team.fill(team.claim(step), data + piece.offset, piece.bytes);
            team.post(step);
        }
        team.finish(step);
    });
}

// Straight between the ranks' own memory. The root would only wait, so it writes a share of each copy itself.
bool copy_once(Team& team, std::byte* data, std::size_t bytes, int root) {
    const std::size_t pushed = share_of(bytes, kLineBytes, 0, team.size()).bytes;
    Surroundings& kernel = team.surroundings();
    bool copied = true;
    exchange(team, data, [&](int other, std::byte* theirs) {
        if (team.rank() == root) copied = copied && kernel.write(other, theirs, data, pushed);
        if (other == root) copied = kernel.read(root, theirs + pushed, data + pushed, bytes - pushed);
    });
    return all_agree(team, copied);
}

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

// By a few words. A wrong guess costs only time.
bool seem_equal(const std::byte* one, const std::byte* other, std::size_t bytes) {
    const std::size_t word = std::min<std::size_t>(bytes, 8);
    return std::ranges::all_of(std::array{std::size_t{0}, (bytes - word) / 2, bytes - word},
                               [&](std::size_t at) { return std::memcmp(one + at, other + at, word) == 0; });
}

// Straight from the other ranks' own memory.
//
// Lines that the others have read must be won back from their caches before they are written again. memcpy does that
// far sooner than the program's own stores, so they read a block that keeps changing from this rank's copy of it.
bool gather_copying_once(Team& team, const std::byte* mine, std::byte* all, std::size_t bytes) {
    std::byte* const own = block_of(all, bytes, team.rank());
    if (mine != own && !seem_equal(mine, own, bytes)) mine = static_cast<std::byte*>(std::memcpy(own, mine, bytes));
    bool copied = true;
    exchange(team, mine, [&](int other, const std::byte* theirs) {
        copied = copied && team.surroundings().read(other, theirs, block_of(all, bytes, other), bytes);
    });
    if (mine != own) std::memcpy(own, mine, bytes);
    return all_agree(team, copied);
}

}  // namespace

void broadcast(Team& team, Algorithm algorithm, std::byte* data, std::size_t bytes, int root) {
    switch (algorithm) {
        case Algorithm::kCentralized:
            return through_buffers(team, data, bytes, root, 1, kBufferBytes);
        case Algorithm::kDoubleBuffered:
            return through_buffers(team, data, bytes, root, 2, kBufferBytes);
        case Algorithm::kTree:
            return along_tree(team, data, bytes, root);
        case Algorithm::kSingleCopy:
            if (copy_once(team, data, bytes, root)) return;
            [[fallthrough]];
        default:
            return through_buffers(team, data, bytes, root, kBuffers, streaming_piece(bytes));
    }
}

void allgather(Team& team, Algorithm algorithm, const std::byte* mine, std::byte* all, std::size_t bytes) {
    if (algorithm == Algorithm::kSingleCopy && gather_copying_once(team, mine, all, bytes)) return;
    gather_flat(team, mine, all, bytes);
}

}  // namespace memplace::collectives
