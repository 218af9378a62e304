// The DWARF of one file, as libdw reads it.
#pragma once

#include <elfutils/libdw.h>

#include <memory>
#include <vector>

#include "profiler/symbols/elf_file.h"

namespace memplace::symbols {

class DwarfFile {
public:
    /// Throws InputError unless `path` is an ELF file.
    explicit DwarfFile(const std::string& path);

    /// Null if the file has no DWARF.
    Dwarf* handle() const { return dwarf_.get(); }

private:
    void expand(Elf_Scn* section);

    ElfFile file_;
    std::vector<std::unique_ptr<void, void (*)(void*)>> expanded_;
    std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_{nullptr, dwarf_end};
};

}  // namespace memplace::symbols
