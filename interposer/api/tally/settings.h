// A tally's options, checked and with their defaults filled in.
#pragma once

#include <cstddef>
#include <cstdint>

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

}  // namespace memplace::tally
