// Calls us at the entry of functions that are named by a pattern, local ones included.
#pragma once

#include <string_view>

namespace memplace::pace {

/// For our start. `pattern` is as in a rule's `function`, and must stay valid. The callback runs in the thread that
/// enters the function, outside any signal handler.
void on_entry(std::string_view pattern, void (*callback)(void*), void* argument);

/// Hooks what the loaded modules hold. Our start calls it once, after every `on_entry`.
void hook_entries();

/// While a pattern has matched nothing, a thread looks at each library that is loaded later. Only for our constructor.
void await_late_entries();

/// Awaits a library again if it had hooks, which have gone with it.
void after_dlclose();

/// Whether this pattern has led to a hook.
bool is_hooked(std::string_view pattern);

}  // namespace memplace::pace
