// Signals and CPU timers as the kernel has them. Safe in a signal handler; only libc's own calls change errno.
#pragma once

#include <pthread.h>

#include <csignal>
#include <cstdint>
#include <cstring>

#include "interposer/os/next_definition.h"
#include "policy/base/units.h"

namespace memplace::os {

/// The kernel's signal set, which is the first word of libc's.
using SignalMask = std::uint64_t;

constexpr SignalMask mask_of(int signal) {
    return SignalMask{1} << (signal - 1);
}
inline SignalMask mask_of(const sigset_t& set) {
    SignalMask mask = 0;
    std::memcpy(&mask, &set, sizeof mask);
    return mask;
}
inline void store_mask(sigset_t& set, SignalMask mask) {
    std::memcpy(&set, &mask, sizeof mask);
}

/// Of the calling thread.
SignalMask signal_mask();
void set_signal_mask(SignalMask mask);

/// The signals that our own work must be able to take at any time. BlockedSignals leaves them as they are.
SignalMask vital_signals();
void add_vital_signal(int signal);

inline constexpr stack_t kNoSignalStack{nullptr, SS_DISABLE, 0};
/// The calling thread's alternate signal stack.
stack_t signal_stack();
Error set_signal_stack(const stack_t& stack);
/// Empty if it is disabled.
inline Range range_of(const stack_t& stack) {
    const Address begin = address_of(stack.ss_sp);
    return (stack.ss_flags & SS_DISABLE) != 0 ? Range{} : Range{begin, begin + stack.ss_size};
}

/// Sends a signal that the thread has just taken once more: to the thread, or to the process if it was sent to that.
void send_again(const siginfo_t& info);

/// Sends the calling thread `signal`, carrying `tag`, after each `period` of its own CPU time. Such a timer is not
/// inherited by fork or exec. Returns its id, or a negative number.
int start_cpu_timer(int signal, const void* tag, Nanoseconds period);
void set_timer(int id, Nanoseconds first, Nanoseconds period);
void delete_timer(int id);

/// Whether a debugger or tracer is attached, which would take our traps for its own.
bool is_traced();

/// Past every wrapper: some, such as UCX's, keep a signal for themselves.
int libc_sigaction(int signal, const struct sigaction* action, struct sigaction* before);

// These go past our own wrappers.
inline constinit NextDefinition<int(int, const struct sigaction*, struct sigaction*)> next_sigaction{"sigaction"};
inline constinit NextDefinition<int(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*)> next_pthread_create{
    "pthread_create"};

}  // namespace memplace::os
