// Uses what a stripped module has left elsewhere: in a separate debug file, or compressed in its MiniDebugInfo.
// Both functions need a roomy stack.
#pragma once

#include "interposer/site/symbol_table.h"

namespace memplace::site {

/// Whether a file lies where the module's debug file would. Only the memplace command checks that it is of this build.
bool may_have_debug_file(const SymbolTable& symbols, const char* module_path);

/// Gives the table of a stripped module its other functions, by running the memplace command. False if there are none.
bool add_stripped_functions(SymbolTable& symbols, const char* module_path, std::uint64_t identity);

}  // namespace memplace::site
