// The program's view of a signal mask, and the kernel's. Safe anywhere.
//
// A claimed signal is never blocked, so the program's wish to block it must be kept in another way. It is best kept in
// the kernel's mask, which handlers, siglongjmp, swapcontext and new threads all carry along:
// - A blanket mask, one that blocks most real-time signals, is taken to block the claimed signals as well.
// - In any other mask, a real-time signal that the program has never used is blocked in the claimed one's stead. When
//   the program comes to use that number, another takes over.
// Where the kernel's mask cannot tell, the claimed signal counts as open, unless the thread has just set that very
// mask.
#pragma once

#include <array>
#include <bit>

#include "interposer/observe/signals/thread_state.h"
#include "interposer/os/signal.h"

namespace memplace::signals {

inline constexpr std::array kClaimable{SIGSEGV, SIGTRAP};

constexpr os::SignalMask with(os::SignalMask mask, int signal, bool is_in) {
    return is_in ? mask | os::mask_of(signal) : mask & ~os::mask_of(signal);
}
constexpr bool has(os::SignalMask mask, int signal) {
    return (mask & os::mask_of(signal)) != 0;
}

/// Translates masks, given what the program has done with signals so far. Plain data.
struct Encoding {
    /// Signals 34 to 64. libc keeps 32 and 33 for itself.
    static constexpr os::SignalMask kRealTime = ~os::SignalMask{0} << 33;

    static constexpr bool is_blanket(os::SignalMask mask) { return std::popcount(mask & kRealTime) >= 16; }

    /// The program has used a signal if a mask of its own has singled it out.
    constexpr void learn(os::SignalMask mask) { is_blanket(mask) ? left_open |= ~mask : used |= mask; }

    /// Empty if the program has used every candidate. SIGSEGV has the odd numbers and SIGTRAP the even ones, so that
    /// neither disturbs the other. Programs count from either end, so the search starts in the middle.
    constexpr os::SignalMask stand_in(int signal) const {
        constexpr os::SignalMask kOdd = 0x5555'5555'5555'5555;
        constexpr int kMiddle = 48;
        const os::SignalMask spare = kRealTime & ~(used | left_open) & (signal == SIGSEGV ? kOdd : ~kOdd);
        const os::SignalMask from_middle = std::rotr(spare, kMiddle);
        return std::rotl(from_middle & -from_middle, kMiddle);
    }

    /// For a mask that has been learnt.
    constexpr os::SignalMask for_kernel(os::SignalMask mask) const {
        for (const int signal : kClaimable) {
            if (has(mask & claimed, signal)) mask = with(mask, signal, false) | stand_in(signal);
        }
        return mask;
    }

    constexpr os::SignalMask for_program(os::SignalMask mask) const {
        if (is_blanket(mask)) return mask | (claimed & ~left_open);
        for (const int signal : kClaimable) {
            if (has(claimed, signal) && (mask & stand_in(signal)) != 0)
                mask = with(mask, signal, true) & ~stand_in(signal);
        }
        return mask;
    }

    os::SignalMask claimed = 0;
    os::SignalMask used = 0;       ///< handled, or blocked by a mask that is no blanket
    os::SignalMask left_open = 0;  ///< by a blanket
};

inline bool any_claimed() {
    return os::vital_signals() != 0;
}

/// This process's, at this moment.
Encoding encoding();

/// Learns from one of the program's masks, and returns it as the kernel should get it.
os::SignalMask for_kernel(os::SignalMask mask);
/// A mask of the calling thread, as the program has set it.
os::SignalMask for_program(os::SignalMask mask);
/// The same as `for_kernel`, for a mask that the calling thread is about to take.
os::SignalMask for_thread(os::SignalMask mask);

/// The program is about to handle `signal`, which can therefore stand in for no other.
void leave_to_program(int signal);

/// Of the calling thread.
LastMask last_mask();
/// For a new thread, with its creator's last mask. libc may have given it one that blocks a claimed signal.
void inherit_mask(LastMask of_creator);

/// The mask that the program passes to a call like sigsuspend, which holds while this lives.
class WaitMask {
public:
    explicit WaitMask(const sigset_t* set);
    WaitMask(const WaitMask&) = delete;
    ~WaitMask();

    const sigset_t* for_kernel() const { return is_given_ ? &set_ : nullptr; }

private:
    bool is_given_;
    sigset_t set_{};
};

/// The program's mask at the moment when a signal that was sent interrupted `context`. Within a wait, that is not the
/// context's own. The signal ends the wait.
os::SignalMask mask_when_interrupted(const ucontext_t& context);

}  // namespace memplace::signals
