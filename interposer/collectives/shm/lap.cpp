#include "interposer/collectives/shm/lap.h"

#include <chrono>

#include "interposer/collectives/shm/pieces.h"

namespace memplace::collectives {
namespace {

Nanoseconds now() {
    return static_cast<std::uint64_t>(
        std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count());
}

}  // namespace

// The ranks start together, or the time would be mostly that of waiting for the last.
Lap Lap::start(Team& team, Race& race, Race::Leg leg) {
    all_agree(team, true);
    return {&team, &race, leg, now()};
}

void Lap::stop() const {
    race->note(leg, now() - started_at);
    if (!leg.is_last) return;
    Race::Times slowest = race->best();
    exchange(*team, race->best(), [&](int /*rank*/, Race::Times theirs) {
        slowest = {std::max(slowest.ours, theirs.ours), std::max(slowest.library, theirs.library)};
    });
    race->decide(slowest);
}

}  // namespace memplace::collectives
