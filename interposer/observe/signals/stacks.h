// Keeps our signals off the program's stacks, any of which may be a coroutine's with no room for a frame.
//
// Each thread gets an alternate stack of ours, and the kernel knows no other. The one that the program sets is only
// noted. Before a handler of the program runs, its frame is moved to where the kernel would have put it without us.
// Safe in a signal handler.
#pragma once

#include "interposer/observe/signals/frame.h"
#include "interposer/observe/signals/thread_state.h"

namespace memplace::signals {

/// For the calling thread, if the architecture allows it and there is memory.
void set_own_stack(ThreadState& state);
bool has_own_stack();

/// What the program's `sigaltstack` does in a thread that has a stack of ours. Returns an error number, or 0.
os::Error exchange_stack(const stack_t* wanted, stack_t* before);
/// Whether the caller runs on the alternate stack that the program has set, unknown to the kernel.
bool is_on_program_stack();

/// Go asks the kernel itself for a thread's alternate stack, adopts ours, and insists that handlers run there.
void leave_frames_on_alternate_stack();

/// Calls `deliverer` on the stack that the program expects for a handler with or without SA_ONSTACK. It does not return
/// if it has moved the frame. `entry` is the frame address of the function that the kernel has called.
void deliver_on_program_stack(int signal, siginfo_t& info, ucontext_t& context, const void* entry, bool wants_alternate,
                              Deliverer deliverer, Delivery delivery);
/// Whether a fault has interrupted such a move, because the program's stack has no room for the frame.
bool was_moving_frame(const ucontext_t& context);

}  // namespace memplace::signals
