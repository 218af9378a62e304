// Moves the frame that the kernel has made for a signal to another stack. Each architecture has its own.
#pragma once

#include <ucontext.h>

#include "interposer/os/signal.h"
#include "policy/base/units.h"

namespace memplace::signals {

using InfoHandler = void (*)(int, siginfo_t*, void*);

/// A handler of the program, and the kernel's mask while it runs.
struct Delivery {
    InfoHandler handler;
    os::SignalMask mask;
};
using Deliverer = void (*)(int, siginfo_t*, ucontext_t*, Delivery);

/// The functions below may be called only if this holds.
bool can_move_frames();

/// Where the frame of a handler without SA_ONSTACK would end.
Address free_stack_top(const ucontext_t& context);

/// The kernel's frame, if it is the first on the thread's alternate stack. `entry` is the frame address of the function
/// that was given `context`. Empty if the kernel did not call that function, as when one handler calls another.
Range frame_on_alternate_stack(const ucontext_t& context, const void* entry);

/// Copies the frame to just below `top`.
Range copy_frame(Range frame, Address top);
/// Leaves the alternate stack, and calls `deliverer` as if the kernel had made the frame at `copy`.
[[noreturn]] void enter_frame(Range copy, int signal, Deliverer deliverer, Delivery delivery);

}  // namespace memplace::signals
