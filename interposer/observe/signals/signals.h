// Shares SIGSEGV and SIGTRAP with the program. Once one is claimed it can always be delivered, our handlers see it
// first, and the program has the rest as it asked: its own handler, mask, stack and default action.
#pragma once

#include <ucontext.h>

#include <csignal>

#include "interposer/observe/signals/thread_state.h"

namespace memplace::signals {

/// Returns whether the signal was ours. It runs with the program's signals held back, and errno is restored after it.
/// SIGSEGV can interrupt it, and so can SIGTRAP unless it handles SIGSEGV.
using Handler = bool (*)(siginfo_t&, ucontext_t&);

/// For SIGSEGV or SIGTRAP, at our start, before the program has threads. Handlers are asked in the order of their
/// claims, and a repeated claim changes nothing.
bool claim(int signal, Handler handler);

/// Each new thread of the program calls it, once a signal is claimed.
void begin_thread(LastMask of_creator);

/// For any number.
bool is_claimed(int signal);
/// False in a child of vfork, which has actions and an alternate stack of its own but shares our records of them.
bool is_claiming_process();

/// Takes the claimed signals back from code that has installed a handler past our wrappers, as UCX does up to 1.12.
/// That handler becomes the program's. Any thread may call it.
void recover();

/// Whether the running handler has interrupted another of ours.
bool is_nested();

/// What the program's `sigaction` does.
int exchange_action(int signal, const struct sigaction* action, struct sigaction* before);
/// libc's `signal` has just installed `handler` for a signal that is not claimed, and has returned `before`. Returns
/// what the program should get.
sighandler_t note_handler(int signal, sighandler_t handler, sighandler_t before);

void after_fork_in_child();

}  // namespace memplace::signals
