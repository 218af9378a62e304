// Nothing is sampled or steered on other architectures, so frames stay where the kernel puts them.

#include "interposer/observe/signals/frame.h"

namespace memplace::signals {

bool can_move_frames() {
    return false;
}

Address free_stack_top(const ucontext_t& /*context*/) {
    __builtin_trap();
}

Range frame_on_alternate_stack(const ucontext_t& /*context*/, const void* /*entry*/) {
    __builtin_trap();
}

Range copy_frame(Range /*frame*/, Address /*top*/) {
    __builtin_trap();
}

void enter_frame(Range /*copy*/, int /*signal*/, Deliverer /*deliverer*/, Delivery /*delivery*/) {
    __builtin_trap();
}

}  // namespace memplace::signals
