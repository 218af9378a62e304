// Which code came from a source file or line: what a `file` rule selects. Failures throw InputError.
#pragma once

#include <string>
#include <vector>

#include "policy/base/units.h"

namespace memplace::symbols {

struct SourceSelector {
    std::string pattern;  ///< for match::names_source
    unsigned line = 0;    ///< 0 for any
};

/// For each selector, the sorted and merged ranges of its code, as the ELF file numbers them. Code that was inlined at
/// that place counts too. Test a return address less one against them.
std::vector<std::vector<Range>> source_ranges(const std::string& module_path,
                                              const std::vector<SourceSelector>& selectors);

/// Whether the module, or a separate debug file of it, has line tables.
bool has_line_tables(const std::string& module_path);

}  // namespace memplace::symbols
