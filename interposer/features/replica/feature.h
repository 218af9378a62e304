// Ties replication to the rest of the runtime.
#pragma once

#include "policy/base/units.h"

namespace memplace::runtime {

struct Runtime;

/// At our start, once the arenas are made and before functions are hooked. In a profile with sampled accesses it only
/// looks for what would rule replication out.
void start_replication(Runtime& runtime);

/// A library has been loaded, and none of its code has run yet.
void replication_after_load();

/// For our constructor.
void start_replication_helpers();
void replication_before_new_thread();

/// Whether a block that this code allocates may be replicated. libc and the loader hand theirs to the kernel past any
/// wrapper, as the buffers of stdio.
bool may_replicate_for(Address caller);

/// Whether the figures have changed since the last call. The caller serialises its use.
bool has_replication_news();

/// Before the last summary.
void finish_replication();

void replication_after_fork_in_child();

}  // namespace memplace::runtime
