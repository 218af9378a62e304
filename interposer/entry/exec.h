// The wrappers of the exec calls that shells, launchers and wrappers use.
#pragma once

namespace memplace::entry {

/// At our start, since a child of vfork must not ask the loader.
void look_up_exec_calls();

}  // namespace memplace::entry
