#include "policy/plan/shares.h"

#include <charconv>

namespace memplace::plan {
namespace {

/// Takes the number off the front of `text`. 0 if there is none.
unsigned take_number(std::string_view& text) {
    unsigned number = 0;
    const char* end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
    text.remove_prefix(static_cast<std::size_t>(end - text.data()));
    return number;
}

/// Slurm gives the tasks of all hosts in one list, such as "4(x3),2".
unsigned slurm_tasks(std::string_view list, unsigned host) {
    while (!list.empty()) {
        const unsigned tasks = take_number(list);
        unsigned hosts = 1;
        if (list.starts_with("(x")) {
            list.remove_prefix(2);
            hosts = take_number(list);
        }
        if (host < hosts) return tasks;
        host -= hosts;
        const std::size_t comma = list.find(',');
        list.remove_prefix(comma == std::string_view::npos ? list.size() : comma + 1);
    }
    return 0;
}

}  // namespace

std::optional<unsigned> ranks_on_host(const Environment& environment) {
    std::string_view workers = environment.is_under_torchrun() ? environment.get("LOCAL_WORLD_SIZE") : "";
    if (const unsigned ranks = take_number(workers); ranks > 0) return ranks;
    for (const char* name : {"OMPI_COMM_WORLD_LOCAL_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS",
                             "PMI_LOCAL_SIZE", "PALS_LOCAL_SIZE"}) {
        std::string_view text = environment.get(name);
        if (const unsigned ranks = take_number(text); ranks > 0) return ranks;
    }
    std::string_view host = environment.get("SLURM_NODEID");
    const unsigned tasks = slurm_tasks(environment.get("SLURM_STEP_TASKS_PER_NODE"), take_number(host));
    return tasks > 0 ? std::optional(tasks) : std::nullopt;
}

Bytes room_on(const Tiers& tiers, const Level& level, const RankOnHost& on_host) {
    Bytes all = 0;
    Bytes own = 0;
    unsigned own_nodes = 0;
    for (const NodeFacts& node : tiers.nodes) {
        if (!level.nodes.contains(node.id)) continue;
        all += node.usable;
        const auto runs_on = [&](unsigned cpu) { return CPU_ISSET(cpu, on_host.cpus); };
        if (on_host.cpus == nullptr || std::ranges::none_of(node.cpus, runs_on)) continue;
        own += node.usable;
        ++own_nodes;
    }
    if (all == 0) return kUnlimited;  // no size is known, as in some containers
    if (own_nodes == 0 || level.binding == Binding::kInterleave) return all / on_host.ranks;
    return own / ((on_host.ranks * own_nodes + level.nodes.size() - 1) / level.nodes.size());
}

ByResource<Bytes> shares_of(const Tiers& tiers, const RankOnHost& on_host) {
    ByResource<Bytes> shares = tiers.limits;
    for (const Resource resource : {Resource::kHbm, Resource::kDram, Resource::kDirectory}) {
        if (shares.of(resource) == kUnlimited) continue;
        shares.of(resource) /= on_host.ranks;
        if (resource == Resource::kDirectory) continue;
        const Level tier{Binding::kPrefer, resource, resource == Resource::kHbm ? tiers.hbm_nodes : tiers.dram_nodes};
        shares.of(resource) = std::min(shares.of(resource), room_on(tiers, tier, on_host));
    }
    return shares;
}

}  // namespace memplace::plan
