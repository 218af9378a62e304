// Collectives over the bytes of one team. All ranks make the same calls with the same algorithm, size and root.
// None of them allocates.
#pragma once

#include <cstddef>

#include "interposer/collectives/shm/team.h"
#include "policy/collectives/algorithm.h"

namespace memplace::collectives {

// A commutative operation on arrays.
struct Combiner {
    // out = left op right. `out` may be `left`, but never `right`.
    using Function = void (*)(const void* context, std::byte* out, const std::byte* left, const std::byte* right,
                              std::size_t bytes);

    Function function;
    const void* context;
    std::size_t unit;  // a message is cut only at multiples of this, which is at most kBufferBytes
    bool any_order;    // the result does not depend on the order of the operands

    void operator()(std::byte* out, const std::byte* left, const std::byte* right, std::size_t bytes) const {
        function(context, out, left, right, bytes);
    }
};

// As the root of a reduction: every rank gets the result, bit for bit the same.
inline constexpr int kAllRanks = -1;

void barrier(Team& team, Algorithm algorithm);

// The halves of the tree barrier. Between them rank 0 knows that all have arrived, and all wait for it.
std::uint64_t arrive(Team& team);
void release(Team& team, std::uint64_t barrier);

void broadcast(Team& team, Algorithm algorithm, std::byte* data, std::size_t bytes, int root);

// `result` may be `mine`, and is used only where the result is due.
void reduce(Team& team, Algorithm algorithm, const std::byte* mine, std::byte* result, std::size_t bytes,
            const Combiner& combine, int root);

// `bytes` is the size of one rank's block. `mine` may be this rank's block of `all`.
void allgather(Team& team, Algorithm algorithm, const std::byte* mine, std::byte* all, std::size_t bytes);

}  // namespace memplace::collectives
