#include "policy/config/migration.h"

#include <algorithm>

#include "policy/base/text.h"
#include "policy/config/fit.h"
#include "policy/config/value.h"

namespace memplace::config {
namespace {

using topology::Machine;
using topology::Tier;

constexpr Bytes kDefaultSpace = 512 * kMiB;  // the paper has 500 MB for each rank
/// In a smaller space, too much of each huge page would be of no use to the boxes at hand.
constexpr Bytes kSmallestSpaceOfHugePages = 32 * kMiB;

double read_bandwidth(const Value& value) {
    const auto parse = [](std::string text) {
        if (lower_case(text).ends_with("/s")) text.resize(text.size() - 2);
        return parse_bytes(text);
    };
    const Bytes bandwidth = value.type() == Value::Type::kText ? value.parsed(parse) : value.bytes();
    if (bandwidth == 0) value.fail(value.key() + R"( must be above 0, such as "2.5 GiB/s")");
    return static_cast<double>(bandwidth);
}

std::string format_bandwidth(double bandwidth) {
    return '"' + format_bytes(static_cast<Bytes>(bandwidth)) + "/s\"";
}

std::vector<double> read_by_helpers(const Value& list) {
    std::vector<double> bandwidths;
    for (const Value& item : list.items()) bandwidths.push_back(read_bandwidth(item));
    if (bandwidths.size() > plan::kMostHelpers)
        list.fail(list.key() + " may go up to " + std::to_string(plan::kMostHelpers) + " helpers");
    return bandwidths;
}

Bytes default_space(const Machine& machine, const NodeSet& fast_nodes) {
    Bytes space = kDefaultSpace;
    for (const topology::MemoryNode& node : machine.nodes) {
        if (fast_nodes.contains(node.id) && node.capacity > 0) space = std::min(space, node.capacity / 8);
    }
    return space;
}

std::vector<std::uint16_t> fast_node_by_cpu(const Machine& machine, Tier fast, const NodeSet& fast_nodes) {
    const Node first = *fast_nodes.begin();
    std::vector<std::uint16_t> nodes(machine.cpus.empty() ? 1 : machine.cpus.back() + 1,
                                     static_cast<std::uint16_t>(first));
    for (const topology::CpuGroup& group : machine.cpu_groups()) {
        const Node nearest = machine.nearest(group, fast).value_or(first);
        for (const unsigned cpu : group.cpus) nodes[cpu] = static_cast<std::uint16_t>(nearest);
    }
    return nodes;
}

void add_reason(const Rule& rule, plan::Rule& fitted, const std::string& reason, plan::Builder& builder,
                std::vector<Shortfall>& shortfalls) {
    builder.set(fitted.reason, (fitted.reason.empty() ? "" : std::string(fitted.reason.view()) + "; ") + reason);
    shortfalls.push_back({rule.line, "rule " + in_quotes(rule.name), reason});
}

void settle_in_slow_tier(const Rule& rule, plan::Placement& placement, const NodeSet& slow_nodes, bool huge_pages) {
    if (!rule.nodes.given()) placement.nodes = slow_nodes;
    placement.migrate = true;
    placement.by_first_touch = placement.nodes.size() > 1;
    placement.may_overflow = false;  // some of its pages are meant to lie elsewhere
    placement.huge_pages = huge_pages ? plan::HugePages::kAlways : plan::HugePages::kNever;
}

}  // namespace

Migration read_migration(const Value& table) {
    Migration migration;
    std::vector<double> in;
    std::vector<double> out;
    table.read_table({
        {"copy_in", [&](const Value& value) { in = read_by_helpers(value); }},
        {"copy_out", [&](const Value& value) { out = read_by_helpers(value); }},
        {"peak_in", [&](const Value& value) { migration.peak.in = read_bandwidth(value); }},
        {"peak_out", [&](const Value& value) { migration.peak.out = read_bandwidth(value); }},
        {"program_bandwidth", [&](const Value& value) { migration.program_bandwidth = read_bandwidth(value); }},
        {"helpers",
         [&](const Value& value) { migration.helpers = static_cast<unsigned>(value.integer(1, plan::kMostHelpers)); }},
    });
    if (in.size() != out.size()) {
        table.fail("copy_in has " + std::to_string(in.size()) + " bandwidths and copy_out has " +
                   std::to_string(out.size()) + "; give both for one helper, for two, and so on");
    }
    for (std::size_t i = 0; i < in.size(); ++i) migration.copy.push_back({in[i], out[i]});
    return migration;
}

std::string format_migration(const Migration& table) {
    std::vector<std::string> in;
    std::vector<std::string> out;
    for (const CopyBandwidth& copy : table.copy) {
        in.push_back(format_bandwidth(copy.in));
        out.push_back(format_bandwidth(copy.out));
    }
    std::string text = "[migration]\n";
    if (!in.empty()) text += "copy_in = [" + join(in, ", ") + "]\ncopy_out = [" + join(out, ", ") + "]\n";
    if (table.peak.in > 0) text += "peak_in = " + format_bandwidth(table.peak.in) + '\n';
    if (table.peak.out > 0) text += "peak_out = " + format_bandwidth(table.peak.out) + '\n';
    if (table.program_bandwidth) text += "program_bandwidth = " + format_bandwidth(*table.program_bandwidth) + '\n';
    if (table.helpers > 0) text += "helpers = " + std::to_string(table.helpers) + '\n';
    return text;
}

void check_migration(const Rule& rule, const std::map<std::string, unsigned>& lines) {
    if (!rule.place->migrates()) return;
    const bool is_huge = rule.asks_for_transparent_huge_pages();
    const Bytes least = is_huge ? kSmallestSpaceOfHugePages / 4 : plan::kSmallestMigrationSpace;
    if (rule.budget < least) {
        throw Fault{lines.at("budget"),
                    "the budget of place \"migrate\" is its migration space, which needs at least " +
                        format_bytes(least) + (is_huge ? " with huge pages" : "")};
    }
}

std::optional<TierPair> migration_tiers(const Machine& machine) {
    for (const TierPair pair : {TierPair{Tier::kPm, Tier::kDram}, {Tier::kDram, Tier::kHbm}, {Tier::kPm, Tier::kHbm}}) {
        if (!machine.nodes_of(pair.slow).empty() && !machine.nodes_of(pair.fast).empty()) return pair;
    }
    return std::nullopt;
}

void fit_migration(const Policy& policy, const Machine& machine, const topology::Kernel& kernel, plan::Builder& builder,
                   plan::Rule* planned, std::vector<Shortfall>& shortfalls) {
    if (std::ranges::none_of(policy.rules, &Place::migrates, &Rule::place)) return;
    // Rules that all name DRAM as their home migrate to HBM, even beside PM.
    const auto lives_in_dram = [](const Rule& rule) {
        return !rule.place->migrates() || rule.nodes.tier == Tier::kDram;
    };
    const bool to_hbm = std::ranges::all_of(policy.rules, lives_in_dram) && !machine.nodes_of(Tier::kHbm).empty();
    const std::optional<TierPair> tiers = to_hbm ? TierPair{Tier::kDram, Tier::kHbm} : migration_tiers(machine);
    const Tier fast = tiers ? tiers->fast : Tier::kDram;
    const NodeSet fast_nodes = tiers ? machine.nodes_of(fast) : machine.node_ids();

    std::vector<plan::Migration::Claim> claims;
    for (std::uint32_t index = 0; index < policy.rules.size(); ++index) {
        const Rule& rule = policy.rules[index];
        plan::Rule& fitted = planned[index];
        if (!rule.place->migrates() || !fitted.placement.is_bound()) continue;
        if (!tiers && !rule.nodes.given()) {
            builder.set(fitted.effective, "dram");
            add_reason(rule, fitted, "this machine has one tier of memory, so nothing migrates", builder, shortfalls);
            continue;
        }
        const bool is_default = rule.budget == kUnlimited;
        claims.push_back({index, is_default ? default_space(machine, fast_nodes) : rule.budget, is_default});
        const bool is_roomy = claims.back().space >= kSmallestSpaceOfHugePages;
        const bool wants_huge =
            rule.huge_pages == plan::HugePages::kAsSystem ? is_roomy : rule.huge_pages != plan::HugePages::kNever;
        settle_in_slow_tier(rule, fitted.placement, tiers ? machine.nodes_of(tiers->slow) : fast_nodes,
                            wants_huge && kernel.transparent_huge_pages);
        if ((fitted.placement.nodes - fast_nodes).empty()) {
            add_reason(rule, fitted,
                       "its nodes are in the fast tier already, so the program is followed and nothing moves", builder,
                       shortfalls);
        }
    }

    if (claims.empty()) return;
    plan::Migration& migration = builder.plan().migration;
    builder.set(migration.claims, claims);
    migration.is_into_dram = fast == Tier::kDram;
    migration.fast_nodes = fast_nodes;
    builder.set(migration.fast_node_of_cpu, fast_node_by_cpu(machine, fast, fast_nodes));
    builder.set(migration.copy, policy.migration.copy);
    migration.peak = policy.migration.peak;
    migration.program_bandwidth = policy.migration.program_bandwidth;
    migration.helpers = policy.migration.helpers;
}

}  // namespace memplace::config
