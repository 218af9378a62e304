// Decides on which nodes a rule's data is copied, and which copy is mapped in each shadow. A shadow is the range of
// addresses through which one node's threads read: see steer/layout.h. Pure functions.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "policy/plan/replication.h"

namespace memplace::replica {

/// One bit for each of the plan's copies.
using CopySet = std::uint64_t;

constexpr CopySet only(unsigned copy) {
    return CopySet{1} << copy;
}

/// The memory of one copy. Processes share data that is in equal places.
struct Place {
    std::uint64_t key() const;
    bool is_interleaved() const { return nodes.size() > 1; }
    bool operator==(const Place&) const = default;

    NodeSet nodes;
    unsigned number = 0;  ///< see plan::CopyHome
    CopySet serves = 0;   ///< whose shadows show it
};

struct Situation {
    CopySet wanted = 0;  ///< by the CPUs on which the program's threads may run
    bool can_steer = false;
    CopySet best_is_full = 0;
    CopySet second_is_full = 0;
    bool operator==(const Situation&) const = default;
};

struct Arrangement {
    std::span<const Place> places() const { return {all.data(), count}; }
    bool has_shadows() const { return count > 1; }
    bool operator==(const Arrangement&) const = default;

    std::array<Place, plan::kMaxCopies> all;  ///< the original addresses show the first
    std::size_t count = 0;
};

/// With only one place to serve there are no shadows, and neither where threads cannot be steered or fewer than two
/// copies fit: the data is then interleaved over the threads' nodes.
Arrangement arrange(std::span<const plan::CopyHome> homes, const Situation& situation);

/// Whether those copies are more than one memory.
bool are_apart(std::span<const plan::CopyHome> homes, CopySet copies);

/// Takes note that no copy fits on `node`.
void note_full(std::span<const plan::CopyHome> homes, Node node, Situation& situation);

}  // namespace memplace::replica
