#include "profiler/symbols/function_table.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>

#include "profiler/symbols/debug_info.h"

namespace memplace::symbols {
namespace {

/// In place of libdwfl's own search, which would go on to ask a debuginfod server.
int open_debug_file(Dwfl_Module*, void** module_file, const char*, Dwarf_Addr, const char*, const char*, GElf_Word,
                    char**) {
    const std::optional<std::string> path = find_debug_file(*static_cast<const ElfFile*>(*module_file));
    return path ? open(path->c_str(), O_RDONLY | O_CLOEXEC) : -1;
}

constexpr Dwfl_Callbacks kCallbacks{.find_debuginfo = open_debug_file};

}  // namespace

FunctionTable::FunctionTable(const ElfFile& module) : session_(dwfl_begin(&kCallbacks), dwfl_end) {
    Dwfl_Module* reported = dwfl_report_elf(session_.get(), "", module.path().c_str(), -1, 0, true);
    if (reported == nullptr) return;
    void** module_file = nullptr;
    dwfl_module_info(reported, &module_file, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
    *module_file = const_cast<ElfFile*>(&module);

    for (int i = 0, count = dwfl_module_getsymtab(reported); i < count; ++i) {
        GElf_Sym symbol;
        GElf_Addr address = 0;
        const char* name = dwfl_module_getsym_info(reported, i, &symbol, &address, nullptr, nullptr, nullptr);
        if (name == nullptr || *name == '\0' || symbol.st_shndx == SHN_UNDEF) continue;
        const unsigned type = GELF_ST_TYPE(symbol.st_info);
        if (type == STT_FUNC || type == STT_GNU_IFUNC)
            functions_.push_back(
                {name, {address, address + symbol.st_size}, GELF_ST_BIND(symbol.st_info) != STB_LOCAL});
    }
}

}  // namespace memplace::symbols
