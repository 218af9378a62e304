#include "interposer/site/debug_files.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "interposer/os/aside.h"
#include "interposer/os/file.h"
#include "interposer/os/message.h"
#include "interposer/support/metadata.h"
#include "policy/match/debug_files.h"
#include "policy/match/glob.h"
#include "policy/plan/function_table.h"

namespace memplace::site {

bool may_have_debug_file(const SymbolTable& symbols, const char* module_path) {
    const Path module = os::File(module_path, os::File::Mode::kRead).real_path();
    const std::string_view folder(module.c_str(), module.view().size() - match::base_name(module.view()).size());
    const SymbolTable::Debugging& debugging = symbols.debugging();
    bool exists = false;
    match::for_each_debug_path(folder, debugging.build_id.view(), debugging.link.view(), [&](const auto& parts) {
        Path path;
        for (const std::string_view part : parts) path << part;
        exists = exists || os::exists(path.c_str());
    });
    return exists;
}

bool add_stripped_functions(SymbolTable& symbols, const char* module_path, std::uint64_t identity) {
    constexpr Bytes kLargestAnswer = 256 * kMiB;
    // Every process would pay for these, and their local functions only pass requests on.
    if (match::names_module("libc", module_path) || match::names_module("ld-*", module_path)) return false;
    const SymbolTable::Debugging& debugging = symbols.debugging();
    if (!debugging.is_stripped || !(debugging.has_mini_table || may_have_debug_file(symbols, module_path)))
        return false;

    Text<24> identity_text;
    const os::Helper helper(std::array{"functions", "--", module_path, (identity_text << identity).c_str()},
                            kLargestAnswer);
    std::string_view answer = helper.output();
    plan::FunctionTableHeader header;
    std::memcpy(&header, answer.data(), std::min(sizeof header, answer.size()));
    const std::size_t table_size = header.symbols * sizeof(SymbolTable::Symbol);
    if (answer.size() != sizeof header + table_size + header.bytes_of_names) {
        os::say("cannot read the debug file of ", module_path, "; only the functions that it exports will match");
        return false;
    }
    answer.remove_prefix(sizeof header);
    const auto functions = metadata::create_array<SymbolTable::Symbol>(header.symbols);
    if (functions.empty()) return false;
    std::memcpy(functions.data(), answer.data(), table_size);
    answer.remove_prefix(table_size);
    symbols.replace_functions(functions, metadata::keep(answer));
    return true;
}

}  // namespace memplace::site
