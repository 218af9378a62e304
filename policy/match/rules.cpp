#include "policy/match/rules.h"

#include <algorithm>

#include "policy/match/glob.h"

namespace memplace::match {

bool selects_function(const plan::Rule& rule, const FunctionName& name) {
    return std::ranges::any_of(rule.functions, [&](const plan::Text& pattern) { return name.matches(pattern.view()); });
}

bool selects_module(const plan::Rule& rule, std::string_view path) {
    return std::ranges::any_of(rule.modules, [&](const plan::Text& name) { return names_module(name.view(), path); });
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

bool is_thread_runtime(std::string_view module_path) {
    const auto patterns = {"libc.so*", "libc-2.*",  "libpthread*", "libgomp*",
                           "libomp.*", "libiomp5*", "libnvomp*",   "libcraymp*"};
    return std::ranges::any_of(patterns, [&](const char* pattern) { return glob(pattern, base_name(module_path)); });
}

}  // namespace memplace::match
