// How to get from a frame to its caller's, for one return address. Plain data.
#pragma once

#include <cstdint>

namespace memplace::site {

/// The caller's stack pointer, which DWARF calls the CFA, is found first; the saved registers lie relative to it.
struct FrameRule {
    enum class Cfa : std::uint8_t {
        kUnknown,      ///< the outermost frame, a signal frame, or code without unwind tables: the walk ends here
        kFromStack,    ///< stack pointer + cfa_offset
        kFromBase,     ///< frame pointer + cfa_offset
        kSavedAtBase,  ///< the word at frame pointer + cfa_offset, in a frame that realigns the stack
    };
    enum class Base : std::uint8_t { kUnchanged, kSavedAtCfa, kSavedAtBase };

    Cfa cfa = Cfa::kUnknown;
    Base base = Base::kUnchanged;
    bool may_change_stack = false;  ///< the caller's frame may lie anywhere
    std::int32_t base_offset = 0;
    std::int32_t return_offset = 0;  ///< from the CFA
    std::int64_t cfa_offset = 0;
};

/// Go's code has no unwind tables, but keeps frame pointers. They also lead from the stack on which it calls C to that
/// of the goroutine.
inline constexpr FrameRule kGoFrame{.cfa = FrameRule::Cfa::kFromBase,
                                    .base = FrameRule::Base::kSavedAtCfa,
                                    .may_change_stack = true,
                                    .base_offset = -16,
                                    .return_offset = -8,
                                    .cfa_offset = 16};

}  // namespace memplace::site
