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

Bytes room_on(const Tiers& tiers, const Level& level, const Seat& seat) {
    Bytes all = 0;
    Bytes own = 0;
    unsigned own_nodes = 0;
    for (const NodeFacts& node : tiers.nodes) {
        if (!level.nodes.contains(node.id)) continue;
        all += node.usable;
        const auto runs_on = [&](unsigned cpu) { return CPU_ISSET(cpu, seat.cpus); };
        if (seat.cpus == nullptr || std::ranges::none_of(node.cpus, runs_on)) continue;
        own += node.usable;
        ++own_nodes;
    }
    if (all == 0) return kUnlimited;  // no size is known, as in some containers
    if (own_nodes == 0 || level.binding == Binding::kInterleave) return all / seat.ranks;
    return own / ((seat.ranks * own_nodes + level.nodes.size() - 1) / level.nodes.size());
}

ByPot<Bytes> shares_of(const Tiers& tiers, const Seat& seat) {
    ByPot<Bytes> shares = tiers.limits;
    for (const Pot pot : {Pot::kHbm, Pot::kDram, Pot::kDirectory}) {
        if (shares.of(pot) == kUnlimited) continue;
        shares.of(pot) /= seat.ranks;
        if (pot == Pot::kDirectory) continue;
        const Level tier{Binding::kPrefer, pot, pot == Pot::kHbm ? tiers.hbm_nodes : tiers.dram_nodes};
        shares.of(pot) = std::min(shares.of(pot), room_on(tiers, tier, seat));
    }
    return shares;
}

}  // namespace memplace::plan
