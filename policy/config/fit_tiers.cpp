#include "policy/config/fit_tiers.h"

#include <algorithm>
#include <bit>
#include <tuple>

#include "policy/base/text.h"

namespace memplace::config {
namespace {

using plan::Level;
using plan::Resource;
using topology::MemoryNode;

constexpr Bytes kSmallestCell = 64 * kKiB;
constexpr Bytes kHugeCell = 2 * kMiB;
/// From this limit on, the part of a cell that a rule leaves unused does not matter.
constexpr Bytes kLimitForHugeCells = 512 * kMiB;
/// Before a forked child can have its own copy of a file, glibc writes to its streams and to thread-specific data.
constexpr Bytes kSmallestInDirectory = kKiB;

std::vector<Node> neighbours_of(const MemoryNode& from, const topology::Machine& machine) {
    // As in Machine::nearest, locality comes before distance.
    const auto remoteness = [&](Node id) {
        const MemoryNode& to = *std::ranges::find(machine.nodes, id, &MemoryNode::id);
        const auto distance = machine.distances.find({from.id, id});
        return std::tuple(id != from.id, std::ranges::find_first_of(from.cpus, to.cpus) == from.cpus.end(),
                          distance == machine.distances.end() ? UINT64_MAX : distance->second, id);
    };
    std::vector<Node> neighbours;
    for (const Node id : machine.node_ids()) neighbours.push_back(id);
    std::ranges::sort(neighbours, {}, remoteness);
    return neighbours;
}

plan::Space space_of(const Rule& rule) {
    if (rule.space) return *rule.space;
    if (rule.place->migrates()) return plan::Space::kMigration;
    if (rule.place->decides()) return plan::Space::kData;
    if (rule.place->pools() || rule.lifetime == plan::Lifetime::kShort) return plan::Space::kTemporary;
    return rule.lock || rule.max_size <= 64 * kKiB ? plan::Space::kMetadata : plan::Space::kData;
}

bool has_directory(const std::vector<Level>& levels) {
    return std::ranges::count(levels, Resource::kDirectory, &Level::resource) > 0;
}

void choose_cell(const Rule& rule, Bytes limit, plan::Placement& placement) {
    if (limit >= kLimitForHugeCells || rule.asks_for_transparent_huge_pages()) {
        placement.tiering.cell = kHugeCell;
        return;
    }
    placement.tiering.cell = std::max(bit_floor(limit / 1024), kSmallestCell);
    placement.huge_pages = plan::HugePages::kNever;  // one would reach into cells that are not paid for
}

}  // namespace

bool shares_out_tiers(const Policy& policy) {
    return policy.budgets.any() || std::ranges::any_of(policy.rules, [](const Rule& rule) {
               return rule.budget != kUnlimited || !rule.spill.empty() || rule.place->decides();
           });
}

TierFitter::TierFitter(const Policy& policy, const topology::Machine& machine, const topology::Kernel& kernel,
                       plan::Builder& builder, std::vector<Shortfall>& shortfalls)
    : budgets_(policy.budgets),
      machine_(machine),
      kernel_(kernel),
      builder_(builder),
      tiers_(builder.plan().tiers),
      slow_nodes_(machine.nodes_of(topology::Tier::kPm)) {
    tiers_.dram_nodes = machine.nodes_of(topology::Tier::kDram);
    tiers_.hbm_nodes = machine.nodes_of(topology::Tier::kHbm);
    tiers_.prefers_many = kernel.prefers_many;
    tiers_.limits.of(plan::Resource::kDram) = resolve(budgets_.dram, topology::Tier::kDram, shortfalls);
    tiers_.limits.of(plan::Resource::kHbm) = resolve(budgets_.hbm, topology::Tier::kHbm, shortfalls);
    fit_directory(shortfalls);
    fit_rest(shortfalls);
    // Pages that are there before their rule takes them go to the nearest of its nodes.
    const bool moves_pages = std::ranges::any_of(
        policy.rules, [](const Rule& rule) { return rule.sources.overlaps(plan::kBeyondHeap) && rule.place->binds(); });
    if (shares_out_tiers(policy) || kernel.demotes || moves_pages) describe_nodes();
}

Bytes TierFitter::resolve(const Limit& limit, topology::Tier tier, std::vector<Shortfall>& shortfalls) const {
    if (!limit.given() || machine_.nodes_of(tier).empty()) return kUnlimited;  // its rules say that the tier is absent
    Bytes capacity = 0;
    for (const MemoryNode& node : machine_.nodes) capacity += node.tier == tier ? node.capacity : Bytes{0};
    const bool by_cgroup = capacity == 0 || kernel_.capacity.cgroup_limit < capacity;
    const Bytes most = by_cgroup ? kernel_.capacity.cgroup_limit : capacity;
    if (limit.fraction > 0)
        return most == kUnlimited ? most : static_cast<Bytes>(static_cast<double>(most) * limit.fraction);
    if (limit.bytes > most) {
        shortfalls.push_back({limit.line, name_of(tier) + "_budget",
                              (by_cgroup ? "the cgroup allows only " : "this machine has only ") + format_bytes(most) +
                                  ", so that is the budget"});
    }
    return std::min(limit.bytes, most);
}

void TierFitter::fit_directory(std::vector<Shortfall>& shortfalls) {
    if (budgets_.directory.empty()) return;
    const auto lack = [&](const std::string& reason) {
        shortfalls.push_back({budgets_.directory_line, "pm_directory", reason});
    };
    if (const std::string& problem = kernel_.capacity.directory_problem; !problem.empty()) {
        return lack("no file can be made in " + budgets_.directory + " (" + problem + "), so " +
                    (slow_nodes_.empty() ? "dram is" : "the slow nodes are") + " used");
    }
    if (!kernel_.capacity.directory_is_dax)
        lack(budgets_.directory + " is not on a DAX file system, so its pages are cached in DRAM");
    builder_.set(tiers_.directory, budgets_.directory);
    if (budgets_.directory_size.given()) tiers_.limits.of(plan::Resource::kDirectory) = budgets_.directory_size.bytes;
}

void TierFitter::fit_rest(std::vector<Shortfall>& shortfalls) const {
    const Place* place = budgets_.rest;
    if (place == nullptr) return;
    builder_.set(tiers_.rest_requested, place->name);
    const NodeSet nodes = place->tier ? machine_.nodes_of(*place->tier) : NodeSet{};
    const bool is_absent = place->tier && nodes.empty();
    if (place->is_tier(topology::Tier::kPm) && !tiers_.directory.empty() &&
        (is_absent || !kernel_.binding_refusal.empty()))
        return;  // a rule takes the heap there
    if (!kernel_.binding_refusal.empty() || is_absent) {
        const std::string cause = is_absent ? "this machine has no " + name_of(*place->tier) : kernel_.binding_refusal;
        return shortfalls.push_back({budgets_.rest_line, "rest", cause + ", so pages go where the kernel puts them"});
    }
    tiers_.rest = {place->binding, plan::Resource::kNone, nodes};
}

void TierFitter::describe_nodes() const {
    plan::NodeFacts* facts = builder_.extend(tiers_.nodes, machine_.nodes.size()).data();
    for (const MemoryNode& node : machine_.nodes) {
        const auto known = kernel_.capacity.available.find(node.id);
        const Bytes available = known != kernel_.capacity.available.end() ? known->second : node.capacity;
        facts->id = node.id;
        facts->usable = available - available / 8;  // the kernel keeps a reserve, and page tables need room
        builder_.set(facts->cpus, node.cpus);
        builder_.set(facts++->neighbours, neighbours_of(node, machine_));
    }
}

bool TierFitter::goes_to_directory(const Rule& rule) const {
    const bool is_pm = rule.place->is_tier(topology::Tier::kPm);
    const bool names_pm = rule.nodes.given() ? rule.nodes.tier == topology::Tier::kPm : is_pm;
    return !tiers_.directory.empty() && names_pm && (is_pm || rule.place->pools()) &&
           rule.huge_pages != plan::HugePages::kReserved;
}

bool TierFitter::chooses_for_hbm(const Rule& rule) const {
    return rule.place->decides() && !tiers_.hbm_nodes.empty() && !tiers_.dram_nodes.empty();
}

Rule TierFitter::adapted(const Rule& rule) const {
    Rule adapted = rule;
    const bool needs_nodes =
        budgets_.dram.given() || budgets_.rest != nullptr || rule.budget != kUnlimited || !rule.spill.empty();
    if ((rule.place->pools() && !rule.nodes.given() && needs_nodes) || (goes_to_directory(rule) && slow_nodes_.empty()))
        adapted.nodes = {.tier = topology::Tier::kDram};
    if (chooses_for_hbm(rule)) adapted.nodes = {.tier = topology::Tier::kHbm};
    return adapted;
}

bool TierFitter::is_limited(const Level& level) const {
    return level.resource == Resource::kDirectory ||
           (level.resource != Resource::kNone && tiers_.limits.of(level.resource) != kUnlimited);
}

Resource TierFitter::resource_of(const NodeSet& nodes) const {
    return !(nodes & tiers_.dram_nodes).empty()  ? Resource::kDram
           : !(nodes & tiers_.hbm_nodes).empty() ? Resource::kHbm
                                                 : Resource::kNone;
}

Level TierFitter::level_on(const NodeSet& nodes) const {
    if (!kernel_.binding_refusal.empty()) return {.resource = resource_of(nodes)};
    return {plan::Binding::kPrefer, resource_of(nodes), nodes};
}

Level TierFitter::own_level(const Rule& rule, const plan::Placement& placement) const {
    if (goes_to_directory(rule)) return {.resource = Resource::kDirectory};
    if (!placement.is_bound()) return level_on(tiers_.dram_nodes);
    // Strict binding would kill where there is somewhere to spill to.
    if (placement.binding == plan::Binding::kBind) return level_on(placement.nodes);
    return {placement.binding, resource_of(placement.nodes), placement.nodes};
}

std::vector<Level> TierFitter::levels_of(const Rule& rule, const plan::Placement& placement,
                                         std::string& reason) const {
    std::vector<Level> levels{own_level(rule, placement)};
    const auto add_slow_tier = [&] {
        if (!tiers_.directory.empty() && !has_directory(levels) && !placement.is_striped())
            return levels.push_back({.resource = Resource::kDirectory});
        if (slow_nodes_.empty() && !has_directory(levels))
            reason = "this machine has no pm, so what exceeds the budget stays in dram";
        levels.push_back(level_on(slow_nodes_.empty() ? tiers_.dram_nodes : slow_nodes_));
        levels.back().resource = Resource::kNone;
    };
    for (const SpillTarget& target : rule.spill) {
        const NodeSet nodes = target.tier ? machine_.nodes_of(*target.tier) : target.nodes & machine_.node_ids();
        if (target.tier == topology::Tier::kPm) {
            add_slow_tier();
        } else if (!nodes.empty()) {
            levels.push_back(level_on(nodes));
        } else if (!target.tier && target.nodes.empty()) {
            levels.emplace_back();
        } else {
            reason = "this machine has no " +
                     (target.tier ? name_of(*target.tier) : "node " + format_nodes(target.nodes)) +
                     " to spill to, so the next tier is used";
        }
    }
    const bool needs_second = rule.budget != kUnlimited || !rule.spill.empty() || chooses_for_hbm(rule);
    while (is_limited(levels.back()) || (needs_second && levels.size() == 1)) {
        const Resource last = levels.back().resource;
        last == Resource::kHbm || last == Resource::kNone ? levels.push_back(level_on(tiers_.dram_nodes))
                                                          : add_slow_tier();
    }
    return levels;
}

std::string TierFitter::fill(const Rule& rule, plan::Rule& planned) const {
    plan::Placement& placement = planned.placement;
    plan::Tiering& tiering = placement.tiering;
    tiering.budget = rule.budget;
    tiering.space = space_of(rule);
    const Place& place = *rule.place;
    const bool can_have_account =
        placement.is_bound() || (!tiers_.directory.empty() && !kernel_.binding_refusal.empty() && place.binds());
    if (!can_have_account || place.moves_pages() || placement.has_reserved_pages()) return "";

    std::string reason;
    const std::vector<Level> levels = levels_of(rule, placement, reason);
    const bool is_fast = levels[0].resource == Resource::kDram || levels[0].resource == Resource::kHbm;
    const bool asks_for_fast =
        place.is_tier(topology::Tier::kDram) || place.is_tier(topology::Tier::kHbm) || place.pools();
    tiering.pinned = kernel_.demotes && !slow_nodes_.empty() && is_fast && asks_for_fast;
    if (levels.size() == 1 && !tiering.pinned) return reason;

    builder_.set(tiering.levels, levels);
    Bytes limit = rule.budget;
    for (const Level& level : levels)
        limit = std::min(limit, level.resource == Resource::kNone ? kUnlimited : tiers_.limits.of(level.resource));
    choose_cell(rule, limit, placement);
    placement.lock |= tiering.pinned;
    placement.may_overflow = !has_directory(levels) && machine_.nodes.size() > 1;
    if (has_directory(levels)) planned.min_size = std::max(planned.min_size, kSmallestInDirectory);
    if (levels[0].resource == Resource::kDirectory) {
        builder_.set(planned.effective, place.name);
        placement.by_first_touch = false;
    }
    return reason;
}

}  // namespace memplace::config
