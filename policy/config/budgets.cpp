#include "policy/config/budgets.h"

#include <algorithm>
#include <cstdlib>

#include "policy/base/files.h"
#include "policy/base/text.h"
#include "policy/config/read_rule.h"

namespace memplace::config {
namespace {

constexpr std::size_t kMostSpillTargets = 3;

}  // namespace

Limit parse_limit(const std::string& text) {
    if (!text.ends_with('%')) return {.bytes = parse_bytes(text)};
    const std::string number(trim(text.substr(0, text.size() - 1)));
    char* end = nullptr;
    const double percent = std::strtod(number.c_str(), &end);
    const bool is_in_range = percent >= 0 && percent <= 100;  // false for NaN
    if (number.empty() || *end != '\0' || !is_in_range)
        throw InputError(in_quotes(text) + " is not a percentage from 0% to 100%");
    return {.fraction = percent / 100};
}

Limit read_limit(const Value& value) {
    Limit limit = value.type() == Value::Type::kText ? value.parsed(parse_limit) : Limit{.bytes = value.bytes()};
    limit.line = value.line();
    return limit;
}

void Budgets::read_rest(const Value& value) {
    const auto suits = [](const Place& place) { return place.is_kernel_policy() && place.objection(false).empty(); };
    const Place& named = place_named(value.keyword("place for the rest", place_names(suits)));
    rest = named.binds() ? &named : nullptr;
    rest_line = value.line();
}

void Budgets::read_directory(const Value& value, const std::string& policy_path) {
    directory = path_from(policy_path, value.text());
    directory_line = value.line();
}

std::vector<SpillTarget> read_spill(const Value& value) {
    const std::vector<Value> items = value.items();
    std::vector<SpillTarget> targets;
    if (!items.front().is_word()) {
        targets.emplace_back();
        for (const Node node : read_node_numbers(value)) targets.back().nodes.insert(node);
        return targets;
    }
    if (items.size() > kMostSpillTargets) value.fail("spill takes at most three tiers");
    for (const Value& item : items) {
        if (!targets.empty() && !targets.back().tier) item.fail("nothing spills beyond \"default\", so it comes last");
        targets.push_back({topology::tier_named(item.keyword("tier", {"dram", "hbm", "pm", "default"}))});
    }
    return targets;
}

plan::Space read_space(const Value& value) {
    const std::string name = value.keyword("space", {"metadata", "temporary", "data"});
    return static_cast<plan::Space>(std::ranges::find(plan::kSpaceNames, name) - plan::kSpaceNames.begin());
}

void complete_budgets(Policy& policy) {
    const Budgets& budgets = policy.budgets;
    if (budgets.directory_size.given() && budgets.directory.empty())
        throw Fault{budgets.directory_size.line, "pm_size caps pm_directory, which is not given"};
    if (budgets.directory_size.fraction > 0) throw Fault{budgets.directory_size.line, "pm_size must be a size"};
    if (budgets.directory.empty()) return;
    for (const Rule& rule : policy.rules) {
        if (rule.place->migrates())
            throw Fault{rule.line, "place \"migrate\" cannot go with pm_directory: the pages of a file cannot move"};
    }
    // No memory policy leads to a file, so only a rule can.
    if (budgets.rest != nullptr && budgets.rest->is_tier(topology::Tier::kPm) && policy.rules.size() < plan::kMaxRules)
        policy.rules.push_back({.name = "the rest", .line = budgets.rest_line, .place = budgets.rest});
}

}  // namespace memplace::config
