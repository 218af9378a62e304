// Reads a policy file: its version, options, tiers and rules.

#include <algorithm>
#include <limits>

#include "policy/base/files.h"
#include "policy/base/text.h"
#include "policy/config/function_pattern.h"
#include "policy/config/limits.h"
#include "policy/config/read_rule.h"

namespace memplace::config {
namespace {

constexpr std::int64_t kPolicyVersion = 1;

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
             policy.profile = path_from(policy.path, value.text());
             policy.profile_line = value.line();
         }},
        {"short_lifetime", [&](const Value& value) { policy.short_lifetime = value.duration(); }},
        {"dram_budget", [&](const Value& value) { policy.budgets.dram = read_limit(value); }},
        {"hbm_budget", [&](const Value& value) { policy.budgets.hbm = read_limit(value); }},
        {"pm_directory", [&](const Value& value) { policy.budgets.read_directory(value, policy.path); }},
        {"pm_size", [&](const Value& value) { policy.budgets.directory_size = read_limit(value); }},
        {"iteration", [&](const Value& value) { policy.iteration = value.parsed(parse_function); }},
        {"phases",
         [&](const Value& value) {
             for (const Value& phase : value.items()) policy.phases.push_back(phase.parsed(parse_function));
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
    std::size_t patterns = 0;
    for (const Value& table : list.items()) {
        if (table.type() != Value::Type::kTable) table.fail("each rule starts with a line [[rule]]");
        if (policy.rules.size() == plan::kMaxRules) {
            table.fail("a policy may have at most " + std::to_string(plan::kMaxRules) + " rules");
        }
        const Rule& rule = policy.rules.emplace_back(read_rule(table, policy.rules.size() + 1));
        patterns += rule.functions.size() + rule.modules.size() + rule.files.size() + rule.variables.size() +
                    rule.mapped_files.size();
        if (patterns > kMostPatterns) {
            table.fail("a policy may have at most " + std::to_string(kMostPatterns) +
                       " patterns; cover several names with one *");
        }
    }
}

void read_document(std::string_view text, Policy& policy) {
    Value::parse(text).read_table({
        {"version", read_version},
        {"options", [&](const Value& value) { read_options(value, policy); }},
        {"tiers", [&](const Value& value) { read_tiers(value, policy); }},
        {"collectives", [&](const Value& value) { policy.collectives = read_collectives(value); }},
        {"migration", [&](const Value& value) { policy.migration = read_migration(value); }},
        {"rule", [&](const Value& value) { read_rules(value, policy); }},
    });
}

/// Whether the key is known after that header.
bool is_known_under(const std::string& header, const std::string& key) {
    try {
        Policy ignored;
        read_document(header + '\n' + key + " = 1979-05-27", ignored);  // no key takes a date
    } catch (const Fault& fault) {
        return fault.unknown_key.empty();
    }
    return true;
}

/// In TOML a key belongs to the last header above it, which is easily overlooked.
std::string explain(const Fault& fault) {
    const std::string& key = fault.unknown_key;
    if (key.empty() || key.find_first_not_of("abcdefghijklmnopqrstuvwxyz_") != std::string::npos) return fault.cause;
    if (key == "version") return "version is in the wrong place; put it in the first line";
    for (const std::string header : {"[[rule]]", "[options]", "[tiers]", "[collectives]", "[migration]"}) {
        if (is_known_under(header, key))
            return "key " + in_quotes(key) + " is in the wrong place; put it under " + header;
    }
    return fault.cause;
}

/// A cause quotes the file, which may hold anything.
std::string fit_for_a_terminal(std::string cause) {
    constexpr std::size_t kKeptAtEachEnd = 300;
    const auto whole_letter = [&](std::size_t at) {
        while (at > 0 && (static_cast<unsigned char>(cause[at]) & 0xc0) == 0x80) --at;
        return at;
    };
    if (cause.size() > 3 * kKeptAtEachEnd)
        cause = cause.substr(0, whole_letter(kKeptAtEachEnd)) + "..." +
                cause.substr(whole_letter(cause.size() - kKeptAtEachEnd));
    std::ranges::replace_if(cause, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, '?');
    return cause;
}

}  // namespace

Policy parse_policy(std::string_view text, const std::string& path) {
    Policy policy{.path = path};
    try {
        read_document(text, policy);
        complete_budgets(policy);
    } catch (const Fault& fault) {
        throw InputError(policy.where(fault.line) + ": " + fit_for_a_terminal(explain(fault)));
    }
    return policy;
}

Policy read_policy(const std::string& path) {
    return parse_policy(read_file(path, kMaxPolicySize), path);
}

}  // namespace memplace::config
