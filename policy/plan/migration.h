// The part of a plan that configures `place = "migrate"`. Plain data: safe anywhere, inside malloc too.
#pragma once

#include <cstdint>
#include <optional>

#include "policy/base/copy_bandwidth.h"
#include "policy/base/node_set.h"
#include "policy/plan/array.h"

namespace memplace::plan {

inline constexpr unsigned kMostHelpers = 16;
inline constexpr Bytes kSmallestMigrationSpace = 256 * kKiB;

/// The rules that migrate share one migration space, and the helpers that fill it.
struct Migration {
    struct Claim {
        std::uint32_t rule = 0;
        Bytes space = 0;
        bool is_default = false;  ///< the rule has no budget, so a DRAM budget may lower this further
    };

    Array<Claim> claims;       ///< empty unless a rule migrates on this machine
    bool is_into_dram = true;  ///< or else into HBM
    NodeSet fast_nodes;
    Array<std::uint16_t> fast_node_of_cpu;

    Array<CopyBandwidth> copy;  ///< as measured, by helpers; if it is empty, the run times its own moves
    CopyBandwidth peak;
    std::optional<double> program_bandwidth;
    unsigned helpers = 0;  ///< in place of the model's choice
};

}  // namespace memplace::plan
