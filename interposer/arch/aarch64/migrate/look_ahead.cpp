// Threads have no ticks on this architecture, so nothing asks.

#include "interposer/features/migrate/look_ahead.h"

namespace memplace::migrate {

void look_ahead(const ucontext_t& /*context*/, Migrates /*migrates*/, Observation& /*observation*/) {}

}  // namespace memplace::migrate
