// The DWARF of a module, in the file itself or in a separate debug file on this machine.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "profiler/symbols/dwarf_file.h"

namespace memplace::symbols {

/// The path of a separate debug file of the same build. No server is asked.
std::optional<std::string> find_debug_file(const ElfFile& module);

/// One compiled source file.
struct Unit {
    Dwarf_Die lines;    ///< has the line table and the address ranges
    Dwarf_Die entries;  ///< has the functions; with -gsplit-dwarf it is in a .dwo file

    /// The full path of a source that the line table calls `name`.
    std::string source_path(const char* name);
    /// Visits the entries, outer before inner. `visit` returns whether to go into an entry's children.
    void walk(const std::function<bool(Dwarf_Die&)>& visit);
};

/// Where the code of a DW_TAG_inlined_subroutine was called from.
struct CallPlace {
    const char* file = nullptr;  ///< as the line table calls it; null if unknown
    unsigned line = 0;
};
CallPlace call_place(Dwarf_Die& inlined);

std::vector<Range> code_of(Dwarf_Die& entry);

class DebugInfo {
public:
    explicit DebugInfo(const ElfFile& module);

    /// Those with a line table. Empty if there is no DWARF.
    std::vector<Unit> units() const;

private:
    std::optional<DwarfFile> common_;
    std::optional<DwarfFile> file_;  ///< never empty
};

}  // namespace memplace::symbols
