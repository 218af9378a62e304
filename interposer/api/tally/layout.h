// Fits a tally to the job: the settings on which all ranks agree, which ranks serve, and whether their hosts can hold
// the bins.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "interposer/api/include/memplace/tally.h"
#include "interposer/api/tally/group.h"

namespace memplace::tally {

struct Settings {
    std::int64_t bins;
    int servers;
    memplace_tally_mode mode;
    std::size_t message_words;  // in doubles
    std::size_t in_flight;
    std::int64_t host_memory;  // 0: ask the host
};

// Collective. Throws on every rank if the options are bad on any, or differ between them.
Settings agree_on_settings(const Group& world, const memplace_tally_options& options);

struct Layout {
    static constexpr int kComputes = -1;

    std::vector<int> servers;     // their ranks
    int server;                   // this rank's index among them, or kComputes
    std::vector<int> neighbours;  // the ranks on this host, this one too
};

// Collective. `host` is the part of `world` on this host. Throws on every rank if some host cannot hold its share.
Layout lay_out(const Group& world, const Group& host, const Settings& settings);

}  // namespace memplace::tally
