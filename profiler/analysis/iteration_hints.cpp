#include "profiler/analysis/iteration_hints.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <map>
#include <set>

#include "policy/base/error.h"
#include "policy/base/text.h"
#include "policy/match/glob.h"
#include "policy/match/rules.h"
#include "profiler/analysis/summary.h"
#include "profiler/analysis/wrappers.h"

namespace memplace::analysis {
namespace {

using Scores = std::map<std::string, double>;

constexpr std::size_t kMostHints = 5;

constexpr auto kStepWords = std::to_array<std::string_view>(
    {"step", "timestep", "iterate", "iteration", "advance", "evolve", "integrate", "sweep", "generation", "epoch"});
/// These change nothing of what a name says.
constexpr auto kFillerWords =
    std::to_array<std::string_view>({"do", "run", "take", "perform", "one", "single", "next", "time", "main"});
/// A function with one of these keeps the books of the steps, and takes none.
constexpr auto kBookkeepingWords = std::to_array<std::string_view>(
    {"get", "set", "is", "has", "init", "setup", "reset", "clear", "add", "read", "write", "print", "size", "count"});

/// What runs once, or runs everything. An interpreter's functions are of the second kind.
bool is_never_a_step(const Frame& frame) {
    const std::string& name = frame.call.location.function;
    const std::string_view module = match::base_name(frame.module);
    return frame.call.symbol.empty() || name == "main" || name == "MAIN__" || name.starts_with('_') ||
           is_listed_wrapper(name) || match::is_thread_runtime(frame.module) || module.starts_with("python") ||
           module.starts_with("libpython") || frame.python.has_value();
}

std::string_view scope_of(std::string_view name) {
    const std::size_t end = name.rfind("::");
    return name.substr(0, end == std::string_view::npos ? 0 : end);
}

/// "one" and "step" for Solver::oneStep or one_step_.
std::vector<std::string> words_of(std::string_view name) {
    name.remove_prefix(scope_of(name).size());
    std::string spaced;
    bool was_lower = false;
    for (const unsigned char letter : name) {
        if (was_lower && std::isupper(letter) != 0) spaced += ' ';
        spaced += std::isalpha(letter) != 0 ? static_cast<char>(std::tolower(letter)) : ' ';
        was_lower = std::islower(letter) != 0;
    }
    std::vector<std::string> words = split(spaced, ' ');
    std::erase(words, "");
    return words;
}

/// 1 for a name that says "step" and no more, less for each further word, and 0 if it does not say so.
double step_likeness(std::string_view name) {
    const std::vector<std::string> words = words_of(name);
    const auto count_in = [&](const auto& list) {
        return std::ranges::count_if(words, [&](const std::string& word) { return std::ranges::count(list, word); });
    };
    const std::string_view scope = scope_of(name);
    const bool makes_or_ends_object =
        !scope.empty() && (name.find('~') != std::string_view::npos || scope.ends_with(name.substr(scope.size() + 2)));
    if (makes_or_ends_object || count_in(kStepWords) == 0 || count_in(kBookkeepingWords) > 0) return 0;
    return 1 / static_cast<double>(1 + std::ssize(words) - count_in(kStepWords) - count_in(kFillerWords));
}

/// Whether a site allocated in several parts of the run, which lie well apart and reach into its second half.
bool recurs(std::uint32_t parts) {
    const int end = kRunParts - std::countl_zero(parts);
    return std::popcount(parts) >= 3 && end > kRunParts / 2 && end - std::countr_zero(parts) >= kRunParts / 4;
}

/// A function scores by how much of the run its sites cover, and by how few of them allocate only at one time.
void score_by_allocations(const Model& model, Scores& scores) {
    struct Below {
        std::uint32_t parts = 0;
        double sites = 0;
        double recurring = 0;
    };
    std::vector<bool> is_out(model.frames.size());
    std::transform(model.frames.begin(), model.frames.end(), is_out.begin(), is_never_a_step);
    std::map<std::string_view, Below> functions;
    for (const Site& site : model.sites) {
        for (std::size_t depth = site.origin; depth < site.stack().size(); ++depth) {
            if (is_out[site.stack()[depth]]) continue;
            Below& below = functions[model.frames[site.stack()[depth]].call.location.function];
            ++below.sites;
            if (!recurs(site.active_parts)) continue;
            ++below.recurring;
            below.parts |= site.active_parts;
        }
    }
    for (const auto& [name, below] : functions) {
        const double coverage = static_cast<double>(std::popcount(below.parts)) / kRunParts;
        const double score = coverage * (1 + 3 * below.recurring / below.sites) * (1 + 3 * step_likeness(name));
        if (score > 0) scores[std::string(name)] = score;
    }
}

/// The executables, and the libraries from which a good part of the memory is allocated.
std::set<std::string> main_modules(const Model& model) {
    std::map<std::string_view, Totals> by_module;
    for (const Site& site : model.sites) {
        if (site.origin < site.stack().size()) by_module[model.frames[site.stack()[site.origin]].module] += site.totals;
    }
    const read::Process& busiest = *std::ranges::max_element(model.processes, {}, &read::Process::peak_bytes);
    std::set<std::string> modules;
    for (const Frame& frame : model.frames) {
        const bool is_main =
            match::base_name(frame.module) == busiest.program || weight(model, by_module[frame.module]) >= 0.2;
        if (is_main && !frame.stale && !is_never_a_step(frame)) modules.insert(frame.module);
    }
    return modules;
}

/// A library has the steps of many methods. That a class shows in the profile is a sign that this run uses it.
void score_by_names(const Model& model, const SymbolLister& list_symbols, Scores& scores) {
    std::set<std::string_view> scopes{""};
    for (const Frame& frame : model.frames) scopes.insert(scope_of(frame.call.location.function));
    for (const std::string& module : main_modules(model)) {
        try {
            for (const std::string& symbol : list_symbols(module)) {
                const std::string lower = lower_case(symbol);  // a look at it spares most of the demangling
                const auto holds = [&](std::string_view word) { return lower.find(word) != std::string::npos; };
                if (std::ranges::none_of(kStepWords, holds)) continue;
                const std::string name = symbols::short_name(symbol);
                const double score = step_likeness(name) * (scopes.contains(scope_of(name)) ? 2 : 0.5);
                if (score >= 0.5 && !is_listed_wrapper(name)) scores[name] = std::max(scores[name], score);
            }
        } catch (const InputError&) {
            continue;  // the binary is gone, and its names were stored
        }
    }
}

}  // namespace

std::vector<std::string> likely_iteration_functions(const Model& model, const SymbolLister& list_symbols) {
    if (model.sites.empty()) return {};
    Scores scores;
    score_by_allocations(model, scores);
    score_by_names(model, list_symbols, scores);
    std::vector<std::string> names;
    for (const auto& [name, score] : scores) {
        if (name != model.iterations.function) names.push_back(name);
    }
    std::ranges::stable_sort(names, std::greater(), [&](const std::string& name) { return scores.at(name); });
    names.resize(std::min(names.size(), kMostHints));
    return names;
}

}  // namespace memplace::analysis
