// Times one call of a race, whether it is made in shared memory or by the library.
#pragma once

#include "policy/collectives/race.h"

namespace memplace::collectives {

class Team;

// All ranks of the team start and stop it.
struct Lap {
    static Lap start(Team& team, Race& race, Race::Leg leg);
    bool has_started() const { return race != nullptr; }
    void stop() const;

    Team* team = nullptr;
    Race* race = nullptr;
    Race::Leg leg;
    Nanoseconds started_at = 0;
};

}  // namespace memplace::collectives
