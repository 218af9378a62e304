#include "policy/config/following.h"

#include <algorithm>

namespace memplace::config {
namespace {

using Homes = std::array<Node, plan::Following::kTiers>;

/// As under the built-in policy, smaller blocks start with the program's allocator.
constexpr Bytes kSmallestJudgedAlone = 32 * kKiB;

bool takes_everything(const plan::Rule& rule) {
    return rule.min_size == 0 && rule.max_size == kUnlimited && !rule.selects_by_stack() && rule.variables.empty() &&
           rule.mapped_files.empty() && rule.lifetime == plan::Lifetime::kAny;
}

Homes nearest_in_each_tier(const topology::Machine& machine, const topology::CpuGroup& group) {
    Homes homes{};
    std::ranges::transform(topology::kPlaceableTiers, homes.begin(),
                           [&](topology::Tier tier) { return machine.nearest(group, tier).value_or(0); });
    return homes;
}

/// CPUs with the same homes form one group, unless the policy asks for at least `least_groups`, to pretend more nodes.
void group_cpus(const topology::Machine& machine, std::size_t least_groups, plan::Builder& builder) {
    const std::vector<topology::CpuGroup> groups = machine.cpu_groups();
    const std::size_t parts =
        (std::max<std::size_t>(least_groups, 1) - 1) / std::max<std::size_t>(groups.size(), 1) + 1;
    std::vector<Homes> homes;
    std::vector<plan::Group> group_of_cpu;
    for (const topology::CpuGroup& group : groups) {
        const Homes own = nearest_in_each_tier(machine, group);
        const auto first = static_cast<std::size_t>(std::ranges::find(homes, own) - homes.begin());
        if (first == homes.size()) homes.insert(homes.end(), parts, own);
        for (std::size_t turn = 0; const unsigned cpu : group.cpus) {
            group_of_cpu.resize(std::max<std::size_t>(group_of_cpu.size(), cpu + 1));
            group_of_cpu[cpu] = static_cast<plan::Group>((first + turn++ % parts) % plan::kMostGroups);
        }
    }
    homes.resize(std::clamp<std::size_t>(homes.size(), 1, plan::kMostGroups));
    builder.set(builder.plan().following.homes, homes);
    builder.set(builder.plan().following.group_of_cpu, group_of_cpu);
}

std::vector<std::uint8_t> tiers_by_node(const topology::Machine& machine) {
    std::vector<std::uint8_t> tiers(machine.nodes.empty() ? 0 : machine.nodes.back().id + 1, plan::Following::kTiers);
    for (const topology::MemoryNode& node : machine.nodes) {
        const auto& known = topology::kPlaceableTiers;
        tiers[node.id] = static_cast<std::uint8_t>(std::ranges::find(known, node.tier) - known.begin());
    }
    return tiers;
}

}  // namespace

void fit_following(const Policy& policy, const topology::Machine& machine, plan::Builder& builder,
                   plan::Rule* planned) {
    if (std::ranges::none_of(policy.rules, &Place::follows, &Rule::place)) return;
    std::size_t least_groups = 1;
    for (const Rule& rule : policy.rules) {
        if (rule.place->decides()) least_groups = std::max<std::size_t>(least_groups, rule.replication.copies);
    }
    group_cpus(machine, least_groups, builder);
    builder.set(builder.plan().following.tier_of_node, tiers_by_node(machine));

    bool leaves_some_alone = false;
    for (const Rule& rule : policy.rules) {
        plan::Rule& fitted = *planned++;
        leaves_some_alone |= fitted.takes_heap() && fitted.placement.leaves_alone();
        if (!rule.place->follows()) continue;
        fitted.placement.decides = rule.place->decides();
        if (rule.place->decides() && takes_everything(fitted) && &rule == &policy.rules.back()) {
            fitted.min_size = kSmallestJudgedAlone;
            fitted.tends_small_blocks = fitted.takes_heap() && !leaves_some_alone;
        }
        // With one group every page is near its users already. Numbered nodes have them followed all the same, which
        // shows what that costs.
        const bool has_use = builder.plan().following.homes.size() > 1 || !rule.nodes.numbers.empty();
        fitted.placement.follows = rule.place->decides() || (has_use && fitted.placement.is_bound());
    }
}

}  // namespace memplace::config
