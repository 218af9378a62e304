#include "policy/match/rules.h"

#include <algorithm>
#include <array>

#include "policy/base/fields.h"
#include "policy/match/glob.h"
#include "policy/match/python.h"

namespace memplace::match {

bool selects_function(const plan::Rule& rule, const FunctionName& name) {
    return std::ranges::any_of(rule.functions, [&](const plan::Text& pattern) { return name.matches(pattern.view()); });
}

bool selects_module(const plan::Rule& rule, std::string_view path) {
    return std::ranges::any_of(rule.modules, [&](const plan::Text& name) { return names_module(name.view(), path); });
}

bool selects_line(std::string_view selector, std::string_view path, unsigned line) {
    const std::size_t colon = selector.rfind(':');
    if (colon == std::string_view::npos) return names_source(selector, path);
    std::string_view pattern(selector.begin(), selector.begin() + colon);
    while (pattern.ends_with(' ')) pattern.remove_suffix(1);
    return number_in({selector.begin() + colon + 1, selector.end()}) == line && names_source(pattern, path);
}

Keys keys_of_python_line(const plan::Rule& rule, std::string_view function, std::string_view path, unsigned line) {
    const auto names_function = [&](const plan::Text& text) { return names_python_function(text.view(), function); };
    const auto names_line = [&](const plan::Text& text) { return selects_line(text.view(), path, line); };
    return static_cast<Keys>((std::ranges::any_of(rule.functions, names_function) ? kFunctionKey : 0) |
                             (std::ranges::any_of(rule.files, names_line) ? kFileKey : 0));
}

bool may_select_python(const plan::Rule& rule) {
    const auto may_be_python = [](const plan::Text& pattern) { return !glob("*::*", pattern.view()); };
    return !rule.files.empty() || std::ranges::any_of(rule.functions, may_be_python);
}

bool selects_code(std::size_t rule_index, std::span<const plan::SourceRange> ranges, Address code) {
    const auto found = std::ranges::partition_point(ranges, [&](const plan::SourceRange& range) {
        return range.rule < rule_index || (range.rule == rule_index && range.code.end <= code);
    });
    return found != ranges.end() && found->rule == rule_index && found->code.contains(code);
}

bool selects_site(const plan::Rule& rule, Keys found, SiteId id) {
    return (rule.functions.empty() || (found & kFunctionKey) != 0) &&
           (rule.modules.empty() || (found & kModuleKey) != 0) && (rule.files.empty() || (found & kFileKey) != 0) &&
           (rule.sites.empty() || std::ranges::find(rule.sites, id) != rule.sites.end());
}

bool holds_rank(const plan::Array<Interval>& ranks, plan::Rank rank) {
    return ranks.empty() || std::ranges::any_of(ranks, [&](Interval interval) { return interval.contains(rank); });
}

plan::Lifetime profiled_lifetime(const plan::Plan& plan, SiteId id) {
    if (std::ranges::binary_search(plan.short_lived, id)) return plan::Lifetime::kShort;
    return std::ranges::binary_search(plan.long_lived, id) ? plan::Lifetime::kLong : plan::Lifetime::kAny;
}

bool is_openmp_runtime(std::string_view module_path) {
    const auto patterns = {"libgomp*", "libomp.*", "libiomp5*", "libnvomp*", "libcraymp*"};
    return std::ranges::any_of(patterns, [&](const char* pattern) { return glob(pattern, base_name(module_path)); });
}

bool is_thread_runtime(std::string_view module_path) {
    const auto names_it = [&](const char* pattern) { return glob(pattern, base_name(module_path)); };
    return std::ranges::any_of(std::array{"libc.so*", "libc-2.*", "libpthread*"}, names_it) ||
           is_openmp_runtime(module_path);
}

}  // namespace memplace::match
