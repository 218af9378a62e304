// The function symbols of one ELF file: .symtab, or .dynsym if it is stripped. It trusts nothing in the file.
#pragma once

#include <link.h>

#include <cstdint>
#include <span>
#include <string_view>

#include "interposer/base/callback.h"
#include "interposer/base/text.h"
#include "policy/base/units.h"

namespace memplace::site {

class SymbolTable {
public:
    using Symbol = ElfW(Sym);

    /// What the file has for debuggers, or says of a separate debug file.
    struct Debugging {
        bool is_stripped = false;
        bool has_lines = false;
        bool has_mini_table = false;
        Text<64> build_id;
        Text<255> link;
    };

    /// False if the file is gone, damaged, or no longer the build with that identity. It needs a roomy stack.
    bool load(const char* path, std::uint64_t identity);

    /// Calls `each` with every name of the function that holds `code`, an address as the file numbers it.
    void for_each_name(Address code, Callback<std::string_view> each) const;

    /// Calls `each` with every name of every function and its code, in the order of their addresses.
    void for_each_function(Callback<std::string_view, Range> each) const;

    const Debugging& debugging() const { return debugging_; }

    /// Takes its functions from another table, which must outlive it.
    void replace_functions(std::span<const Symbol> functions, std::string_view names);

private:
    std::span<const Symbol> symbols_;
    std::string_view names_;
    std::span<const Symbol> functions_;  ///< with other symbols among them
    std::string_view function_names_;
    std::span<std::uint32_t> by_address_;  ///< indices of `functions_`
    Debugging debugging_;
};

/// Calls `each` with the symbol and the addresses, as the file numbers them, of each variable of at least that size.
/// False if the file names only what it exports, or cannot be read.
bool for_each_variable(const char* path, std::uint64_t identity, Bytes least, Callback<std::string_view, Range> each);

}  // namespace memplace::site
