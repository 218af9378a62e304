// Stands before the functions through which something other than the program's own instructions writes to its memory,
// and opens replicated memory for them first. The lists are libc_calls.h and sharing_calls.h.
//
// Each exported name is a stub that jumps on with all arguments and the return address as they are. So it needs no
// prototype, and serves every MPI library. In a process that replicates nothing, that jump is all,
// except for the few calls of which the runtime hears.
#pragma once

#include <array>
#include <cstdint>

namespace memplace::entry {

/// A call's first arguments, as integers.
using Arguments = std::array<std::uintptr_t, 6>;

/// For our constructor, once it is known whether a rule replicates.
void prepare_guards();

/// A library that was behind a stub may have gone.
void forget_late_definitions();

}  // namespace memplace::entry
