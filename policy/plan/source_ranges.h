// What `memplace lines` tells the preload about one module: the code that `file` selectors name. The preload asks for
// it when it first meets the module, since DWARF is never read inside the program. Plain data.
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
