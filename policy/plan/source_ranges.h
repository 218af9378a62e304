// The address ranges of one module's code that the rules' `file` selectors match. The preload reads no DWARF itself, so
// it runs `memplace lines` when it first meets a module, and gets these in answer. Plain data.
#pragma once

#include <cstdint>

#include "policy/base/units.h"

namespace memplace::plan {

/// The answer is an array of these, sorted by rule and then by address. The ranges of one rule do not overlap.
/// One more, of the rule `kEnd`, shows that the answer is whole.
struct SourceRange {
    static constexpr std::uint64_t kEnd = ~std::uint64_t{0};

    std::uint64_t rule = 0;
    Range code;  ///< as the ELF file numbers it
};

}  // namespace memplace::plan
