// The wrappers of the calls that set signal actions and masks, and of those that start threads.
#pragma once

namespace memplace::entry {

/// Finds what they pass on to, so that none has to ask the loader from a signal handler. Our constructor calls it.
void look_up_signal_calls();

}  // namespace memplace::entry
