// The function symbols of a module, which are those that a `function` rule can see. libdwfl takes them from the
// module's .symtab, else from its debug file, else from its MiniDebugInfo and .dynsym.
#pragma once

#include <memory>
#include <vector>

#include "profiler/symbols/elf_file.h"

struct Dwfl;

namespace memplace::symbols {

class FunctionTable {
public:
    explicit FunctionTable(const ElfFile& module);

    auto begin() const { return functions_.begin(); }
    auto end() const { return functions_.end(); }

private:
    std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_;
    std::vector<Symbol> functions_;
};

}  // namespace memplace::symbols
