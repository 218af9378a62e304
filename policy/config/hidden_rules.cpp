#include "policy/config/hidden_rules.h"

#include <algorithm>
#include <set>

#include "policy/base/text.h"
#include "policy/config/sources.h"
#include "policy/match/function_name.h"
#include "policy/match/glob.h"

namespace memplace::config {
namespace {

bool has_any(std::string_view text, const char* letters) {
    return text.find_first_of(letters) != std::string_view::npos;
}

/// Whether `match`, given the narrow pattern as if it were a name, proves anything: only a star covers a wildcard.
bool pattern_covers(std::string_view wide, std::string_view narrow, bool (*match)(std::string_view, std::string_view)) {
    if (wide == narrow || wide == "*") return true;
    return !has_any(narrow, "\\") && !(has_any(narrow, "*?") && has_any(wide, "?\\")) && match(wide, narrow);
}

bool function_covers(const std::string& wide, const std::string& narrow) {
    const bool is_instance = has_any(narrow, "<") && !has_any(narrow, "*?\\");
    return pattern_covers(wide, narrow, match::glob) ||
           (is_instance && match::glob(wide, match::FunctionName(narrow).plain()));
}

bool module_covers(const std::string& wide, const std::string& narrow) {
    const bool star_may_hide_slash = has_any(narrow, "/") && has_any(narrow, "*?");
    if (star_may_hide_slash && !has_any(wide, "/")) return wide == "*";
    return pattern_covers(wide, narrow, match::names_module);
}

bool file_covers(const std::string& wide, const std::string& narrow) {
    const SourcePlace outer = parse_source_place(wide);
    const SourcePlace inner = parse_source_place(narrow);
    return (outer.line == 0 || outer.line == inner.line) &&
           pattern_covers(outer.pattern, inner.pattern, match::names_source);
}

/// Sorted, with neighbours joined.
std::vector<Interval> merged(std::vector<Interval> ranks) {
    std::ranges::sort(ranks, {}, &Interval::first);
    std::vector<Interval> runs;
    for (const Interval next : ranks) {
        if (runs.empty() || next.first > std::uint64_t{runs.back().last} + 1) runs.push_back(next);
        runs.back().last = std::max(runs.back().last, next.last);
    }
    return runs;
}

class Search {
public:
    explicit Search(std::vector<Rule> rules) : rules_(std::move(rules)) {
        for (Rule& rule : rules_) {
            rule.ranks = merged(rule.ranks);
            rule.sources = sources_taken(rule);
        }
    }

    /// The earlier rules that together take all of this one's blocks, or none.
    std::set<std::size_t> hiders_of(std::size_t index) {
        const Rule& rule = rules_[index];
        std::vector<std::size_t> wider;
        for (std::size_t earlier = 0; earlier < index; ++earlier) {
            const Rule& other = rules_[earlier];
            if (other.min_size <= rule.max_size && other.max_size >= rule.min_size && selects_all_of(other, rule))
                wider.push_back(earlier);
        }
        std::ranges::stable_sort(wider, {}, [&](std::size_t other) { return rules_[other].min_size; });
        std::set<std::size_t> hiders;
        for (const plan::Lifetime lifetime : {plan::Lifetime::kShort, plan::Lifetime::kLong}) {
            if (holds(rule, lifetime) && !sizes_are_taken(rule, lifetime, wider, hiders)) return {};
        }
        return hiders;
    }

private:
    static bool holds(const Rule& rule, plan::Lifetime lifetime) {
        return rule.lifetime == plan::Lifetime::kAny || rule.lifetime == lifetime;
    }

    bool sizes_are_taken(const Rule& rule, plan::Lifetime lifetime, const std::vector<std::size_t>& wider,
                         std::set<std::size_t>& hiders) const {
        Bytes first_left = rule.min_size;
        for (const std::size_t index : wider) {
            const Rule& other = rules_[index];
            if (!holds(other, lifetime) || other.min_size > first_left || other.max_size < first_left) continue;
            hiders.insert(index);
            if (other.max_size >= rule.max_size) return true;
            first_left = other.max_size + 1;
        }
        return false;
    }

    bool selects_all_of(const Rule& wide, const Rule& narrow) {
        const auto within = [](Interval outer, Interval inner) {
            return outer.first <= inner.first && inner.last <= outer.last;
        };
        const auto variable_covers = [](const std::string& outer, const std::string& inner) {
            return pattern_covers(outer, inner, match::glob);
        };
        const auto mapped_file_covers = [](const std::string& outer, const std::string& inner) {
            return has_any(inner, "/") ? outer == inner || outer == "*" : pattern_covers(outer, inner, match::glob);
        };
        return wide.sources.covers(narrow.sources) && covers(wide.variables, narrow.variables, variable_covers) &&
               covers(wide.mapped_files, narrow.mapped_files, mapped_file_covers) &&
               covers(wide.ranks, narrow.ranks, within) && covers(wide.sites, narrow.sites, std::equal_to()) &&
               covers(wide.functions, narrow.functions, function_covers) &&
               covers(wide.modules, narrow.modules, module_covers) && covers(wide.files, narrow.files, file_covers);
    }

    /// An empty list holds for everything.
    template <typename Item>
    bool covers(const std::vector<Item>& wide, const std::vector<Item>& narrow, const auto& item_covers) {
        if (wide.empty() || narrow.empty()) return wide.empty();
        return std::ranges::all_of(narrow, [&](const Item& inner) {
            return effort_left_ > 0 && std::ranges::any_of(wide, [&](const Item& outer) {
                       effort_left_ -= effort_of(outer) * effort_of(inner);
                       return effort_left_ > 0 && item_covers(outer, inner);
                   });
        });
    }

    static std::int64_t effort_of(const std::string& pattern) { return std::ssize(pattern) + 8; }
    static std::int64_t effort_of(const auto&) { return 16; }

    std::vector<Rule> rules_;
    /// Steps of comparing lists, at the very worst. The largest policies would otherwise take minutes.
    std::int64_t effort_left_ = 2'000'000'000;
};

}  // namespace

std::vector<std::string> hidden_rules(const Policy& policy) {
    constexpr std::size_t kMostNamed = 4;
    Search search(policy.rules);
    std::vector<std::string> warnings;
    for (std::size_t index = 0; index < policy.rules.size(); ++index) {
        const std::set<std::size_t> hiders = search.hiders_of(index);
        if (hiders.empty()) continue;
        std::vector<std::string> names;
        for (const std::size_t hider : hiders) {
            const Rule& other = policy.rules[hider];
            if (names.size() < kMostNamed)
                names.push_back(in_quotes(other.name) + " (line " + std::to_string(other.line) + ')');
        }
        if (hiders.size() > names.size()) names.push_back(std::to_string(hiders.size() - names.size()) + " more");
        const Rule& rule = policy.rules[index];
        warnings.push_back(policy.where(rule.line) + ": warning: rule " + in_quotes(rule.name) + " is hidden by " +
                           join(names, " and ") +
                           " and can never match; the first rule that matches wins, so move it up");
    }
    return warnings;
}

}  // namespace memplace::config
