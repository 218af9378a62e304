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
    std::int32_t base_offset = 0;
    std::int32_t return_offset = 0;  ///< from the CFA
    std::int64_t cfa_offset = 0;
};

}  // namespace memplace::site
