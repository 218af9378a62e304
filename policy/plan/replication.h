// The part of a plan that configures `place = "replicate"`. Plain data: safe anywhere, inside malloc too.
#pragma once

#include <cstdint>

#include "policy/base/node_set.h"
#include "policy/plan/array.h"

namespace memplace::plan {

inline constexpr unsigned kMaxCopies = 64;

/// Where one copy of a rule's data goes. Copies with equal homes are one and the same memory.
struct CopyHome {
    Node best = 0;
    Node second = 0;      ///< if the data does not fit there; `best` again if there is no other
    unsigned number = 0;  ///< tells apart copies that the policy forces onto one node
    bool operator==(const CopyHome&) const = default;
};

/// Of one rule.
struct Replication {
    bool waits_for_signal() const { return !seal_function.empty() || seal_iteration != 0; }

    Array<CopyHome> homes;  ///< by copy; empty unless the rule replicates
    bool forced = false;    ///< all copies are made, wherever the threads run
    Text seal_function;
    std::uint64_t seal_iteration = 0;  ///< the first is 1
};

/// Which copy each CPU reads. All rules share it, since a thread has one GS base.
struct Readers {
    unsigned copy_of(std::size_t cpu) const { return cpu < copy_of_cpu.size() ? copy_of_cpu[cpu] : 0; }

    unsigned copies = 0;  ///< 0 if no rule replicates
    Array<std::uint8_t> copy_of_cpu;
};

}  // namespace memplace::plan
