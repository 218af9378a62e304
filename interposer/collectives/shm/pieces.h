// What the algorithms that move data have in common: cutting a message up, and swapping a word with all ranks.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "interposer/collectives/shm/team.h"

namespace memplace::collectives {

struct Piece {
    std::size_t offset;
    std::size_t bytes;
};

// Visits a message in pieces of at most `largest` bytes.
template <typename Visit>
void for_each_piece(std::size_t bytes, std::size_t largest, Visit visit) {
    for (std::size_t offset = 0; offset < bytes; offset += largest) {
        visit(Piece{offset, std::min(largest, bytes - offset)});
    }
}

// Where readers only wait for one writer, small pieces let them start while it is still copying.
inline std::size_t streaming_piece(std::size_t bytes) {
    return std::clamp<std::size_t>(bytes / 4 / kLineBytes * kLineBytes, 4096, kBufferBytes);
}

// One of `parts` nearly equal shares of `bytes`, cut at multiples of `unit`. It may be empty.
inline Piece share_of(std::size_t bytes, std::size_t unit, int part, int parts) {
    const std::size_t stride = unit * static_cast<std::size_t>(parts);
    const std::size_t each = (bytes + stride - 1) / stride * unit;
    const std::size_t offset = std::min(bytes, each * static_cast<std::size_t>(part));
    return {offset, std::min(each, bytes - offset)};
}

// Posts `mine`, and calls `visit(rank, theirs)` for every other rank, starting with the next so that they spread out.
template <typename Value, typename Visit>
void exchange(Team& team, const Value& mine, Visit visit) {
    const Step step = team.begin(sizeof(Value));
    std::memcpy(team.claim(step), &mine, sizeof(Value));
    team.post(step);
    for (int distance = 1; distance < team.size(); ++distance) {
        const int other = (team.rank() + distance) % team.size();
        Value theirs;
        std::memcpy(&theirs, team.await(other, step), sizeof(Value));
        visit(other, theirs);
    }
    team.finish_exchange(step);
}

// Whether `mine` is true on every rank. Nobody returns before all have called.
inline bool all_agree(Team& team, bool mine) {
    bool all = mine;
    exchange(team, mine, [&](int /*rank*/, bool theirs) { all = all && theirs; });
    return all;
}

}  // namespace memplace::collectives
