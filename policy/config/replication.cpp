#include "policy/config/replication.h"

#include <algorithm>
#include <limits>

#include "policy/config/function_pattern.h"
#include "policy/config/policy.h"
#include "policy/config/value.h"
#include "policy/plan/builder.h"
#include "policy/topology/kernel.h"

namespace memplace::config {
namespace {

using topology::CpuGroup;

constexpr std::int64_t kMostForcedCopies = 8;

/// Groups beyond the most that a plan can hold read the copies of earlier ones.
std::vector<CpuGroup> reading_groups(const topology::Machine& machine) {
    std::vector<CpuGroup> groups = machine.cpu_groups();
    for (; groups.size() > plan::kMaxCopies; groups.pop_back()) {
        std::vector<unsigned>& cpus = groups[(groups.size() - 1) % plan::kMaxCopies].cpus;
        cpus.insert(cpus.end(), groups.back().cpus.begin(), groups.back().cpus.end());
    }
    if (groups.empty()) groups.emplace_back();
    return groups;
}

unsigned copies_per_group(const Rule& rule, std::size_t groups) {
    return static_cast<unsigned>(std::max<std::size_t>((rule.replication.copies + groups - 1) / groups, 1));
}

void deal_cpus(const std::vector<CpuGroup>& groups, unsigned per_group, plan::Builder& builder) {
    std::vector<std::uint8_t> copy_of_cpu;
    for (std::size_t group = 0; group < groups.size(); ++group) {
        for (std::size_t turn = 0; const unsigned cpu : groups[group].cpus) {
            copy_of_cpu.resize(std::max<std::size_t>(copy_of_cpu.size(), cpu + 1));
            copy_of_cpu[cpu] = static_cast<std::uint8_t>(group * per_group + turn++ % per_group);
        }
    }
    builder.plan().readers.copies = static_cast<unsigned>(groups.size()) * per_group;
    builder.set(builder.plan().readers.copy_of_cpu, copy_of_cpu);
}

std::vector<plan::CopyHome> homes_of(const Rule& rule, bool is_bound, const NodeSet& named,
                                     const topology::Machine& machine, const std::vector<CpuGroup>& groups,
                                     unsigned per_group) {
    const NodeSet allowed = rule.nodes.given() && is_bound ? named : machine.node_ids();
    std::vector<plan::CopyHome> homes;
    for (const CpuGroup& group : groups) {
        // Where memory cannot be bound, more copies would bring none nearer.
        std::vector<Node> nodes =
            best_nodes(machine, is_bound ? group : groups[0], rule.replication.criterion, allowed);
        if (nodes.empty()) nodes.push_back(0);
        for (unsigned turn = 0; turn < per_group; ++turn)
            homes.push_back({nodes.front(), nodes.back(), turn % copies_per_group(rule, groups.size())});
    }
    return homes;
}

}  // namespace

void Replication::read_criterion(const Value& value) {
    const bool is_latency = value.keyword("criterion", {"bandwidth", "latency"}) == "latency";
    criterion = is_latency ? topology::Criterion::kLatency : topology::Criterion::kBandwidth;
}

void Replication::read_copies(const Value& value) {
    copies = static_cast<unsigned>(value.integer(2, kMostForcedCopies));
}

void Replication::read_seal_at(const Value& value) {
    if (value.type() == Value::Type::kText) {
        seal_function = value.parsed(parse_function);
    } else if (value.type() == Value::Type::kInteger) {
        seal_iteration = static_cast<std::uint64_t>(value.integer(1, std::numeric_limits<std::int32_t>::max()));
    } else {
        value.fail(R"(seal_at must be a function, such as "transport", or the number of an iteration)");
    }
}

void fit_replication(const Policy& policy, const topology::Machine& machine, const topology::Kernel& kernel,
                     plan::Builder& builder, plan::Rule* planned) {
    if (std::ranges::none_of(policy.rules,
                             [](const Rule& rule) { return rule.place->replicates() || rule.place->decides(); }))
        return;
    const std::vector<CpuGroup> groups = reading_groups(machine);
    unsigned per_group = 1;
    for (const Rule& rule : policy.rules) per_group = std::max(per_group, copies_per_group(rule, groups.size()));
    deal_cpus(groups, per_group, builder);

    for (const Rule& rule : policy.rules) {
        plan::Rule& fitted = *planned++;
        // Copies would escape a budget, and could not change tiers.
        if (rule.place->decides() && !fitted.placement.tiering.has_account()) {
            builder.set(fitted.replication.homes,
                        homes_of(rule, kernel.binding_refusal.empty(), machine.node_ids(), machine, groups, per_group));
            fitted.replication.forced = rule.replication.copies != 0;
            fitted.skips_system_blocks = true;
        }
        if (!rule.place->replicates()) continue;
        plan::Placement& placement = fitted.placement;
        builder.set(fitted.replication.homes,
                    homes_of(rule, placement.is_bound(), placement.nodes, machine, groups, per_group));
        builder.set(fitted.replication.seal_function, rule.replication.seal_function);
        fitted.replication.seal_iteration = rule.replication.seal_iteration;
        fitted.replication.forced = rule.replication.copies != 0;
        builder.set(fitted.effective, rule.place->name);  // processes share a copy even where it cannot be bound
        placement.replicate = true;
        fitted.skips_system_blocks = true;
        if (placement.is_bound()) {
            placement.nodes = {};
            for (const plan::CopyHome& home : fitted.replication.homes) placement.nodes.insert(home.best);
        }
        placement.by_first_touch = placement.may_overflow = false;
        if (rule.huge_pages == plan::HugePages::kAsSystem)
            placement.huge_pages = kernel.transparent_huge_pages ? plan::HugePages::kTransparent : rule.huge_pages;
    }
}

}  // namespace memplace::config
