// Calls us at each entry of one of the program's functions, which is patched while other threads may be running it.
#pragma once

#include "policy/base/units.h"

namespace memplace::code {

/// At our start, before the program has threads and while the loader may be asked. It claims SIGSEGV. Returns why no
/// function can be hooked, or null. It may be called again.
const char* prepare_hooks();

/// From now on `callback` runs at each entry of the function, on the caller's stack, of which it takes 3 KiB. All
/// registers and errno are preserved. A function may have many hooks, which run in the order of these calls, and may
/// be steered as well. Hooks go with their library when it is unloaded.
///
/// Returns why it cannot, or null. Any thread may call it outside a signal handler, if the function stays loaded
/// meanwhile. It never allocates, and never waits for another thread to leave the function.
const char* hook_entry(Range function, void (*callback)(void*), void* argument);

/// Gives up the addresses that are kept free for patches, before the program limits its address space. Any thread may
/// call it. Functions can still be patched where the addresses that they need happen to be free.
void release_spare_addresses();

}  // namespace memplace::code
