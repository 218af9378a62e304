// The function symbols of one ELF file: .symtab, or .dynsym if it is stripped. It trusts nothing in the file.
#pragma once

#include <link.h>

#include <cstdint>
#include <span>
#include <string_view>

#include "interposer/base/callback.h"
#include "policy/base/units.h"

namespace memplace::site {

class SymbolTable {
public:
    /// False if the file is gone, damaged, or no longer the build with that identity. It needs a roomy stack.
    bool load(const char* path, std::uint64_t identity);

    /// Calls `each` with every name of the function that holds `code`, an address as the file numbers it.
    void for_each_name(Address code, Callback<std::string_view> each) const;

    /// Calls `each` with every name of every function and its code, in the order of their addresses.
    void for_each_function(Callback<std::string_view, Range> each) const;

    /// Whether the file has line tables, or refers to another that may.
    bool may_have_lines() const { return may_have_lines_; }

private:
    using Symbol = ElfW(Sym);
    void index_functions();

    std::span<const Symbol> symbols_;
    std::string_view names_;
    std::span<std::uint32_t> by_address_;
    bool may_have_lines_ = false;
};

/// Calls `each` with the symbol and the addresses, as the file numbers them, of each variable of at least that size.
/// False if the file names only what it exports, or cannot be read.
bool for_each_variable(const char* path, std::uint64_t identity, Bytes least, Callback<std::string_view, Range> each);

}  // namespace memplace::site
