// The kernel's memory policies. Plain data: safe anywhere, inside malloc too.
#pragma once

#include <cstdint>

namespace memplace::plan {

/// The kernel's memory policy for the rule's address ranges.
enum class Binding : std::uint8_t {
    kNone,        ///< whatever the process has
    kLocal,       ///< the node of the thread that first touches a page
    kPrefer,      ///< the nearest of the nodes, and any other when those are full
    kBind,        ///< the nearest of the nodes, and no other
    kInterleave,  ///< the nodes in turn
};

}  // namespace memplace::plan
