#include "interposer/observe/signals/masks.h"

#include <atomic>
#include <utility>

namespace memplace::signals {
namespace {

/// The kernel and libc drop the others from any mask.
constexpr os::SignalMask kBlockable =
    ~(os::mask_of(SIGKILL) | os::mask_of(SIGSTOP) | os::mask_of(32) | os::mask_of(33));

constinit std::atomic<os::SignalMask> used_signals{0};
constinit std::atomic<os::SignalMask> signals_left_open{0};

/// Returns what it was.
os::SignalMask set_mask_of_wait(os::SignalMask mask) {
    ThreadState* state = thread_state();
    return state == nullptr ? 0 : std::exchange(state->mask_of_wait, mask);
}

}  // namespace

Encoding encoding() {
    return {os::vital_signals(), used_signals.load(), signals_left_open.load()};
}

os::SignalMask for_kernel(os::SignalMask mask) {
    Encoding now = encoding();
    now.learn(mask);
    if (now.used != used_signals.load()) used_signals |= now.used;
    if (now.left_open != signals_left_open.load()) signals_left_open |= now.left_open;
    return now.for_kernel(mask);
}

os::SignalMask for_program(os::SignalMask mask) {
    // A claimed signal is blocked in earnest while it is put off.
    const os::SignalMask put_off = mask & os::vital_signals();
    const LastMask last = last_mask();
    if ((mask & kBlockable & ~put_off) == last.of_kernel) return last.of_program | put_off;
    return encoding().for_program(mask);
}

os::SignalMask for_thread(os::SignalMask mask) {
    const LastMask last{mask & kBlockable, for_kernel(mask & kBlockable)};
    if (ThreadState* state = thread_state()) state->last_mask = last;
    set_mask_of_wait(0);
    return last.of_kernel;
}

void leave_to_program(int signal) {
    const Encoding before = encoding();
    if (!has(before.stand_in(SIGSEGV) | before.stand_in(SIGTRAP), signal)) {
        used_signals |= os::mask_of(signal);
        return;
    }
    const os::SignalMask mask = for_program(os::signal_mask());
    used_signals |= os::mask_of(signal);
    os::set_signal_mask(for_thread(mask));
}

LastMask last_mask() {
    const ThreadState* state = thread_state();
    return state == nullptr ? LastMask{} : state->last_mask;
}

void inherit_mask(LastMask of_creator) {
    if (ThreadState* state = thread_state()) state->last_mask = of_creator;
    const os::SignalMask mask = os::signal_mask();
    if ((mask & os::vital_signals()) != 0) os::set_signal_mask(for_thread(for_program(mask)));
}

WaitMask::WaitMask(const sigset_t* set) : is_given_(set != nullptr) {
    if (!is_given_) return;
    const os::SignalMask mask = os::mask_of(*set);
    os::store_mask(set_, any_claimed() ? signals::for_kernel(mask) : mask);
    set_mask_of_wait(mask | ~kBlockable);
}

WaitMask::~WaitMask() {
    set_mask_of_wait(0);
}

os::SignalMask mask_when_interrupted(const ucontext_t& context) {
    const os::SignalMask of_wait = set_mask_of_wait(0);
    return of_wait != 0 ? of_wait & kBlockable : for_program(os::mask_of(context.uc_sigmask));
}

}  // namespace memplace::signals
