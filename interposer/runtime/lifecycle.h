// The start and the end of our work in a process.
#pragma once

#include "interposer/features/collectives/link.h"
#include "policy/base/units.h"

namespace memplace::runtime {

/// Our constructor calls it. A bad policy ends the process.
void start(char** arguments);
/// It calls this last, once the guards stand.
void start_helpers();

/// The constructors of the program's libraries run before ours. This starts from their first allocation instead,
/// unless that comes from `caller` in libc or the loader, which may hold locks. Returns whether we have started.
bool start_early(Address caller);

/// Saves the profile and the summary, and gives the last warnings. The program may still allocate afterwards.
/// Safe in a signal handler, and in a child of vfork.
void finish();

/// A library has been loaded, and none of its code has run yet.
void after_load(Address library_code);
void after_dlclose();

/// What the marks of the C header do.
void mark(bool is_iteration, const char* phase);

features::CollectivesLink collectives_link();

}  // namespace memplace::runtime
