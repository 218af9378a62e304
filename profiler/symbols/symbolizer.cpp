#include "profiler/symbols/symbolizer.h"

#include <dwarf.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "policy/base/error.h"
#include "policy/match/function_name.h"
#include "profiler/symbols/debug_info.h"
#include "profiler/symbols/function_table.h"

namespace memplace::symbols {
namespace {

/// By the address of a byte of the call instruction.
using Calls = std::map<Address, Call>;

/// Visits the calls that lie in any of the ranges.
template <typename Visit>
void for_calls_in(const std::vector<Range>& ranges, Calls& calls, const Visit& visit) {
    for (const Range& range : ranges) {
        for (auto call = calls.lower_bound(range.begin); call != calls.end() && call->first < range.end; ++call) {
            visit(call->first, call->second);
        }
    }
}

/// Of the aliases of one function, the first in this order is the likeliest to be known: "strdup", not "__strdup".
auto preference(const Symbol& symbol) {
    return std::tuple(!symbol.global, symbol.name.find_first_not_of('_'), symbol.name.size(), symbol.name);
}

/// A symbol names only what its size covers: the code after it may be a local function that was stripped.
std::map<Address, Symbol> covering_symbols(const FunctionTable& functions, Calls& calls) {
    std::map<Address, Symbol> symbols;
    for (const Symbol& symbol : functions) {
        for_calls_in({symbol.code}, calls, [&](Address address, Call&) {
            Symbol& best = symbols.try_emplace(address, symbol).first->second;
            if (preference(symbol) < preference(best)) best = symbol;
        });
    }
    return symbols;
}

std::string function_name(Dwarf_Die& entry) {
    for (const unsigned name : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name}) {
        Dwarf_Attribute attribute;
        if (const char* text = dwarf_formstring(dwarf_attr_integrate(&entry, name, &attribute))) {
            return short_name(text);
        }
    }
    return {};
}

Location& innermost(Call& call) {
    return call.inlined.empty() ? call.location : call.inlined.front();
}

void add_lines(Unit& unit, Calls& calls) {
    // Every unit that used an inline function describes the one copy that the linker kept: the first one counts.
    Calls own;
    for_calls_in(code_of(unit.lines), calls, [&](Address address, Call& call) {
        if (innermost(call).file.empty()) own.emplace(address, call);
    });
    if (own.empty()) return;

    const auto place = [&](Location& location, const char* file, unsigned line) {
        if (file != nullptr) location.file = unit.source_path(file);
        location.line = line;
    };
    unit.walk([&](Dwarf_Die& entry) {
        if (dwarf_tag(&entry) != DW_TAG_inlined_subroutine) return true;
        bool holds_a_call = false;
        for_calls_in(code_of(entry), own, [&](Address, Call& call) {
            const CallPlace caller = call_place(entry);
            place(innermost(call), caller.file, caller.line);
            call.inlined.insert(call.inlined.begin(), {function_name(entry)});
            holds_a_call = true;
        });
        return holds_a_call;
    });
    for (auto& [address, call] : own) {
        Dwarf_Line* row = dwarf_getsrc_die(&unit.lines, address);
        if (int line = 0; dwarf_lineno(row, &line) == 0) {
            place(innermost(call), dwarf_linesrc(row, nullptr, nullptr), static_cast<unsigned>(line));
        }
        calls[address] = std::move(call);
    }
}

}  // namespace

std::string short_name(std::string_view symbol) {
    constexpr std::size_t kLongest = 160;
    const match::FunctionName name(symbol);
    const auto has_lambda = [](std::string_view text) { return text.find("{lambda") != std::string_view::npos; };
    const bool runs_lambda = has_lambda(name.full()) && !has_lambda(name.plain());
    return std::string(runs_lambda && name.full().size() <= kLongest ? name.full() : name.plain());
}

std::vector<Call> symbolize(const std::string& module_path, std::uint64_t identity,
                            const std::vector<Address>& return_addresses) {
    const ElfFile module(module_path);
    if (module.identity() != identity) throw InputError(module_path + " has changed since it was profiled");
    Calls calls;
    for (const Address address : return_addresses) calls.try_emplace(address - 1);

    const FunctionTable functions(module);
    for (const auto& [address, symbol] : covering_symbols(functions, calls)) {
        calls[address] = {std::string(symbol.name), symbol.code.size(), {short_name(symbol.name)}};
    }
    const DebugInfo debug_info(module);
    for (Unit& unit : debug_info.units()) add_lines(unit, calls);

    std::vector<Call> result;
    result.reserve(return_addresses.size());
    for (const Address address : return_addresses) result.push_back(calls[address - 1]);
    return result;
}

}  // namespace memplace::symbols
