// Threads have no ticks on this architecture, so nothing asks.

#include "interposer/observe/sample/look_ahead.h"

namespace memplace::sample {

void look_ahead(const ucontext_t& /*context*/, Filter /*filter*/, Sighting& /*sighting*/) {}

void look_at_registers(const ucontext_t& /*context*/, Filter /*filter*/, Sighting& /*sighting*/) {}

}  // namespace memplace::sample
