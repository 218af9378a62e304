// Names the return addresses of one module.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "policy/base/units.h"

namespace memplace::symbols {

/// A line of a function. Each part is empty if unknown.
struct Location {
    std::string function;
    std::string file;
    unsigned line = 0;
};

struct Call {
    /// The raw symbol that covers the call, and so the only name that a rule can select.
    std::string symbol;
    Bytes function_size = 0;  ///< of that symbol's code
    /// What people call it: the short_name of `symbol`. Names that an earlier release stored may have no symbol.
    Location location;
    /// The functions that were inlined at that location, the innermost first.
    std::vector<Location> inlined;
};

/// A name that matches the symbol as a `function`. It has no template arguments, unless one is a lambda: in
/// "for_each_cell<filter::{lambda#1}>", only that tells whose code it is.
std::string short_name(std::string_view symbol);

/// One Call for each of `return_addresses`, which are as the ELF file numbers them. Throws InputError if the file is
/// gone, or is no longer the build with this match::module_identity.
std::vector<Call> symbolize(const std::string& module_path, std::uint64_t identity,
                            const std::vector<Address>& return_addresses);

}  // namespace memplace::symbols
