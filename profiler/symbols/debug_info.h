// The DWARF of a module, in the file itself or in a separate debug file on this machine.
// It uses libdw without libdwfl, which is the only part that would ask a debuginfod server.
#pragma once

#include <elfutils/libdw.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "profiler/symbols/elf_file.h"

namespace memplace::symbols {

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
    /// `module` must outlive this object.
    explicit DebugInfo(const ElfFile& module);

    /// Those with a line table. Empty if there is no DWARF.
    std::vector<Unit> units() const;
    /// Null unless there is one.
    const ElfFile* separate_file() const { return separate_ ? &*separate_ : nullptr; }

private:
    struct Close {
        void operator()(Dwarf* dwarf) const { dwarf_end(dwarf); }
    };

    std::optional<ElfFile> separate_;
    std::unique_ptr<Dwarf, Close> dwarf_;
};

}  // namespace memplace::symbols
