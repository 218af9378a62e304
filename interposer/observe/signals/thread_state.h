// What we keep of each thread's signals. It is found by a pthread key, so that processes in which nothing is claimed
// pay no thread-local storage for it.
#pragma once

#include <atomic>

#include "interposer/os/signal.h"

namespace memplace::signals {

/// What a thread has last asked for, and what the kernel got.
struct LastMask {
    os::SignalMask of_program;
    os::SignalMask of_kernel;
};

/// Only its thread uses it, in signal handlers too. It passes to a new thread once that has ended.
struct ThreadState {
    /// The program may have replaced our stack by a bare system call.
    bool is_own_stack_set() const { return !own_stack.empty() && os::range_of(os::signal_stack()) == own_stack; }

    LastMask last_mask;
    /// 0 outside a call like sigsuspend. A longjmp out of one leaves it set, until the thread next sets a mask.
    os::SignalMask mask_of_wait;
    Range own_stack;
    Range program_stack;  ///< the alternate stack that the program has set
    std::atomic<bool> is_moving_frame;

    std::atomic<bool> is_taken;
    ThreadState* next;
};

/// At the first claim. Returns whether threads can have a state.
bool prepare_thread_states();
/// For the calling thread, until it ends. Null if there is no memory.
ThreadState* take_thread_state();
/// Null in a thread that was started past our pthread_create. Safe in a signal handler.
ThreadState* thread_state();

}  // namespace memplace::signals
