// Fits a tally to the job's hosts: which ranks serve, and whether their hosts can hold the bins.
#pragma once

#include <vector>

#include "interposer/api/tally/group.h"
#include "interposer/api/tally/settings.h"

namespace memplace::tally {

struct Layout {
    static constexpr int kComputes = -1;

    std::vector<int> servers;     // their ranks
    int server;                   // this rank's index among them, or kComputes
    std::vector<int> neighbours;  // the ranks on this host, this one too
};

// Collective. `host` is the part of `world` on this host. Throws on every rank if some host cannot hold its share.
Layout lay_out(const Group& world, const Group& host, const Settings& settings);

}  // namespace memplace::tally
