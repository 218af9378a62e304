// Reads a policy file: its version, options, tiers and rules.

#include <limits>

#include "policy/base/files.h"
#include "policy/base/text.h"
#include "policy/config/read_rule.h"

namespace memplace::config {
namespace {

constexpr std::int64_t kPolicyVersion = 1;
constexpr Bytes kMaxPolicySize = 4 * kMiB;

void read_version(const Value& value) {
    if (const std::int64_t version = value.integer(1, std::numeric_limits<int>::max()); version != kPolicyVersion) {
        value.fail("policy version " + std::to_string(version) + " needs a newer memplace; this one reads version " +
                   std::to_string(kPolicyVersion));
    }
}

void read_options(const Value& table, Policy& policy) {
    table.read_table({
        {"profile",
         [&](const Value& value) {
             const std::string directory = policy.path.substr(0, policy.path.rfind('/') + 1);
             policy.profile = value.text().starts_with('/') ? value.text() : directory + value.text();
             policy.profile_line = value.line();
         }},
        {"short_lifetime", [&](const Value& value) { policy.short_lifetime = value.duration(); }},
        {"dram_budget", [&](const Value& value) { policy.budgets.dram = read_limit(value); }},
        {"hbm_budget", [&](const Value& value) { policy.budgets.hbm = read_limit(value); }},
        {"pm_directory", [&](const Value& value) { policy.budgets.read_directory(value, policy.path); }},
        {"pm_size", [&](const Value& value) { policy.budgets.directory_size = read_limit(value); }},
        {"iteration", [&](const Value& value) { policy.iteration = value.text(); }},
        {"phases",
         [&](const Value& value) {
             for (const Value& phase : value.items()) policy.phases.push_back(phase.text());
         }},
        {"rest", [&](const Value& value) { policy.budgets.read_rest(value); }},
    });
}

void read_tiers(const Value& table, Policy& policy) {
    NodeSet taken;
    const auto read_tier = [&](const Value& value) {
        NodeSet& members = policy.tiers[*topology::tier_named(value.key())];
        if (value.is_empty_list()) return;
        for (const Node node : read_node_numbers(value)) {
            if (taken.contains(node)) value.fail("node " + std::to_string(node) + " is in two tiers");
            taken.insert(node);
            members.insert(node);
        }
    };
    table.read_table({{"dram", read_tier}, {"hbm", read_tier}, {"pm", read_tier}});
    policy.tiers_line = table.line();
}

void read_rules(const Value& list, Policy& policy) {
    for (const Value& table : list.items()) {
        if (table.type() != Value::Type::kTable) table.fail("each rule starts with a line [[rule]]");
        if (policy.rules.size() == plan::kMaxRules) {
            table.fail("a policy may have at most " + std::to_string(plan::kMaxRules) + " rules");
        }
        policy.rules.push_back(read_rule(table, policy.rules.size() + 1));
    }
}

}  // namespace

Policy parse_policy(std::string_view text, const std::string& path) {
    Policy policy{.path = path};
    try {
        Value::parse(text).read_table({
            {"version", read_version},
            {"options", [&](const Value& value) { read_options(value, policy); }},
            {"tiers", [&](const Value& value) { read_tiers(value, policy); }},
            {"collectives", [&](const Value& value) { policy.collectives = read_collectives(value); }},
            {"migration", [&](const Value& value) { policy.migration = read_migration(value); }},
            {"rule", [&](const Value& value) { read_rules(value, policy); }},
        });
        complete_budgets(policy);
    } catch (const Fault& fault) {
        throw InputError(policy.where(fault.line) + ": " + fault.cause);
    }
    return policy;
}

Policy read_policy(const std::string& path) {
    return parse_policy(read_file(path, kMaxPolicySize), path);
}

}  // namespace memplace::config
