// The function symbols of a stripped module, from its debug file or its MiniDebugInfo. The preload reads neither
// itself, so it runs `memplace functions` and gets these in answer. Plain data.
#pragma once

#include <cstdint>

namespace memplace::plan {

/// The answer starts with this. The symbols follow, as in an ELF file, and then their names.
struct FunctionTableHeader {
    std::uint64_t symbols = 0;
    std::uint64_t bytes_of_names = 0;
};

}  // namespace memplace::plan
