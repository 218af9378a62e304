// Finds the migrating data that an interrupted thread is working on. Safe in a signal handler.
#pragma once

#include <ucontext.h>

#include "interposer/features/migrate/observation.h"

namespace memplace::migrate {

/// Whether the address lies in the heap of a rule that migrates.
using Migrates = bool (*)(Address);

/// Fills in the observation's addresses and code. It changes nothing in the thread, and cannot fault.
void look_ahead(const ucontext_t& context, Migrates migrates, Observation& observation);

}  // namespace memplace::migrate
