#include "tools/plan/binary_matches.h"

#include <climits>
#include <cstdlib>

#include "policy/base/text.h"
#include "policy/match/function_name.h"
#include "policy/match/glob.h"
#include "policy/match/python.h"
#include "policy/match/variable_name.h"
#include "profiler/symbols/binary.h"
#include "profiler/symbols/source_ranges.h"

namespace memplace::tools {
namespace {

std::string real_path(const std::string& path) {
    std::array<char, PATH_MAX> resolved{};
    return realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : path;
}

void match_functions(const std::string& module, const std::vector<SelectorMatch*>& selectors,
                     std::set<std::string>& all_names) {
    if (selectors.empty()) return;
    for (const std::string& symbol : symbols::function_symbols(module)) {
        const match::FunctionName name(symbol);
        all_names.emplace(name.plain());
        for (SelectorMatch* selector : selectors) {
            if (name.matches(selector->pattern)) selector->found.emplace(name.plain());
        }
    }
}

void match_variables(const std::string& module, const std::vector<SelectorMatch*>& selectors,
                     std::set<std::string>& all_names) {
    if (selectors.empty()) return;
    for (const auto& [symbol, size] : symbols::variable_symbols(module)) {
        const match::VariableName name(symbol);
        const bool has_a_page = size >= 2 * 4 * kKiB;
        if (has_a_page) all_names.emplace(name.text());
        for (SelectorMatch* selector : selectors) {
            if (!name.matches(selector->pattern)) continue;
            selector->found.insert(std::string(name.text()) + ", " + format_bytes(size) +
                                   (has_a_page ? "" : ": it may have no page of its own to place"));
        }
    }
}

void match_files(const std::string& module, const std::vector<SelectorMatch*>& selectors) {
    if (selectors.empty()) return;
    std::vector<symbols::SourceSelector> places;
    for (const SelectorMatch* selector : selectors) {
        const config::SourcePlace place = config::parse_source_place(selector->pattern);
        places.push_back({place.pattern, place.line});
    }
    const std::vector<std::vector<Range>> ranges = symbols::source_ranges(module, places);
    for (std::size_t i = 0; i < ranges.size(); ++i) {
        if (!ranges[i].empty()) selectors[i]->found.emplace(match::base_name(module));
    }
}

std::string hint_for_name(const std::string& pattern, const std::set<std::string>& names,
                          const std::string& otherwise) {
    for (const std::string& name : names) {
        if (match::glob("*::" + pattern, name)) return "did you mean " + in_quotes(name) + '?';
    }
    const std::optional<std::string> close = closest(pattern, {names.begin(), names.end()});
    return close ? "did you mean " + in_quotes(*close) + '?' : otherwise + ", or in a library that is loaded later";
}

}  // namespace

std::vector<std::vector<SelectorMatch>> match_binary(const config::Policy& policy, const std::string& program) {
    std::vector<std::vector<SelectorMatch>> matches;
    for (const config::Rule& rule : policy.rules) {
        std::vector<SelectorMatch>& selectors = matches.emplace_back();
        for (const std::string& pattern : rule.variables) selectors.push_back({"variable", pattern});
        for (const std::string& pattern : rule.functions) selectors.push_back({"function", pattern});
        for (const std::string& pattern : rule.modules)
            selectors.push_back({"module", pattern, {}, "it may be loaded later"});
        for (const std::string& pattern : rule.files) selectors.push_back({"file", pattern});
    }
    std::map<std::string, std::vector<SelectorMatch*>> by_key;
    for (std::vector<SelectorMatch>& selectors : matches) {
        for (SelectorMatch& selector : selectors) by_key[selector.key].push_back(&selector);
    }

    std::vector<std::string> modules = symbols::needed_libraries(program);
    modules.insert(modules.begin(), program);
    std::set<std::string> names;
    std::set<std::string> variables;
    for (const std::string& module : modules) {
        match_functions(module, by_key["function"], names);
        match_variables(module, by_key["variable"], variables);
        match_files(module, by_key["file"]);
        for (SelectorMatch* selector : by_key["module"]) {
            const bool named = match::names_module(selector->pattern, module) ||
                               (module == program && match::names_module(selector->pattern, real_path(module)));
            if (named) selector->found.emplace(match::base_name(module));
        }
    }
    for (SelectorMatch* selector : by_key["function"]) {
        if (selector->found.empty())
            selector->hint = hint_for_name(selector->pattern, names, "it may be inlined, stripped");
    }
    for (SelectorMatch* selector : by_key["variable"]) {
        if (selector->found.empty())
            selector->hint = hint_for_name(selector->pattern, variables, "it may be on the heap, stripped");
    }
    for (SelectorMatch* selector : by_key["file"]) {
        selector->hint = symbols::has_line_tables(program) ? "no code comes from there"
                                                           : "the program has no line tables; build it with -g";
    }
    // A Python function is not in the program's files, so there is nothing to check it against.
    const bool runs_python = names.contains("Py_Initialize");
    for (SelectorMatch* selector : by_key["function"]) {
        if (runs_python && selector->found.empty()) selector->hint = "a Python function shows only in a run";
    }
    for (SelectorMatch* selector : by_key["file"]) {
        if (match::names_python_source(selector->pattern)) selector->hint = "a Python file shows only in a run";
    }
    return matches;
}

}  // namespace memplace::tools
