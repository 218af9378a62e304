#include "interposer/observe/signals/stacks.h"

#include <atomic>

#include "interposer/os/memory.h"
#include "interposer/os/process.h"
#include "interposer/os/remapping.h"

namespace memplace::signals {
namespace {

/// Our handlers touch two or three pages of it. The rest is for the few handlers of the program that run there.
constexpr Bytes kOwnStackSize = 128 * kKiB;
/// The kernel's MINSIGSTKSZ, and its SS_AUTODISARM.
constexpr Bytes kLeastStack = 2 * kKiB;
constexpr int kDisarms = INT_MIN;

constinit std::atomic<bool> frames_stay{false};

Range map_guarded_stack() {
    const Range memory = os::map(os::page_size() + kOwnStackSize);
    if (memory.empty()) return memory;
    const Range stack{memory.end - kOwnStackSize, memory.end};
    os::protect({memory.begin, stack.begin}, os::Access::kNone);
    return stack;
}

void set_moving(bool is_moving) {
    if (ThreadState* state = thread_state()) state->is_moving_frame = is_moving;
}

/// Where the frame must end, or 0 if it is to stay.
Address destination_of(Range frame, const ucontext_t& context, bool wants_alternate) {
    const Address interrupted = free_stack_top(context);
    if (!wants_alternate) return interrupted;
    const ThreadState* state = thread_state();
    if (state == nullptr || !state->own_stack.contains(frame.begin) || frames_stay.load()) return 0;
    const Range program_stack = state->program_stack;
    if (program_stack.empty()) return interrupted;
    const Address top = program_stack.contains(interrupted) ? interrupted : program_stack.end;
    constexpr Bytes kSlack = 256;  // for alignment, and for our frame between the kernel's and the handler's
    return top - program_stack.begin >= frame.size() + kSlack ? top : 0;
}

}  // namespace

void set_own_stack(ThreadState& state) {
    const stack_t found = os::signal_stack();
    if (!can_move_frames() || (found.ss_flags & kDisarms) != 0) return;
    if (state.own_stack.empty()) state.own_stack = map_guarded_stack();
    state.program_stack = os::range_of(found);
    if (!state.own_stack.empty()) os::set_signal_stack({state.own_stack.data(), 0, state.own_stack.size()});
}

bool has_own_stack() {
    const ThreadState* state = thread_state();
    return state != nullptr && state->is_own_stack_set();
}

os::Error exchange_stack(const stack_t* wanted, stack_t* before) {
    Range& program_stack = thread_state()->program_stack;
    const bool is_on_it = is_on_program_stack();
    const stack_t previous = program_stack.empty()
                                 ? os::kNoSignalStack
                                 : stack_t{program_stack.data(), is_on_it ? SS_ONSTACK : 0, program_stack.size()};
    if (wanted != nullptr) {
        const stack_t stack = *wanted;
        const int mode = stack.ss_flags & ~kDisarms;
        if (is_on_it) return EPERM;
        if (mode != 0 && mode != SS_ONSTACK && mode != SS_DISABLE) return EINVAL;
        if (mode != SS_DISABLE && stack.ss_size < kLeastStack) return ENOMEM;
        // Only the kernel can arm such a stack again as a handler returns, so this thread goes without ours.
        if (mode != SS_DISABLE && (stack.ss_flags & kDisarms) != 0) {
            if (const os::Error error = os::set_signal_stack(stack)) return error;
        }
        const os::BlockedSignals blocked;
        program_stack = os::range_of(stack);
    }
    if (before != nullptr) *before = previous;
    return 0;
}

bool is_on_program_stack() {
    const ThreadState* state = thread_state();
    return state != nullptr && state->program_stack.contains(address_of(__builtin_frame_address(0)));
}

void leave_frames_on_alternate_stack() {
    frames_stay = true;
}

void deliver_on_program_stack(int signal, siginfo_t& info, ucontext_t& context, const void* entry, bool wants_alternate,
                              Deliverer deliverer, Delivery delivery) {
    const Range frame = can_move_frames() ? frame_on_alternate_stack(context, entry) : Range{};
    const Address top = frame.empty() ? 0 : destination_of(frame, context, wants_alternate);
    if (top == 0) return deliverer(signal, &info, &context, delivery);
    set_moving(true);
    const Range copy = copy_frame(frame, top);
    set_moving(false);
    enter_frame(copy, signal, deliverer, delivery);
}

bool was_moving_frame(const ucontext_t& context) {
    const ThreadState* state = thread_state();
    return state != nullptr && state->is_moving_frame && state->own_stack.contains(free_stack_top(context));
}

}  // namespace memplace::signals
