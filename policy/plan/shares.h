// Divides a host's memory and budgets among its ranks. Pure functions: safe anywhere, inside malloc too.
#pragma once

#include <sched.h>

#include <optional>

#include "policy/plan/environment.h"
#include "policy/plan/tiers.h"

namespace memplace::plan {

/// How many of the job's ranks are on this host. Nothing if the launcher does not say.
std::optional<unsigned> ranks_on_host(const Environment& environment);

/// One process among those of a host.
struct RankOnHost {
    unsigned ranks = 1;
    const cpu_set_t* cpus = nullptr;  ///< where it runs; null for anywhere
};

/// What the process can count on of the level's nodes: those beside its CPUs, shared with the ranks that run there too.
Bytes room_on(const Tiers& tiers, const Level& level, const RankOnHost& on_host);

/// Its part of each limit: an equal one, and no more than its own sockets have.
ByResource<Bytes> shares_of(const Tiers& tiers, const RankOnHost& on_host);

}  // namespace memplace::plan
