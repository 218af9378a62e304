// The program's view of a signal mask, and the kernel's. Safe anywhere.
//
// A claimed signal is never blocked. Where the program blocks it, a signal that nothing uses is blocked in its stead.
// So the kernel keeps the program's wish, through handlers, siglongjmp, swapcontext and new threads alike.
#pragma once

#include <array>

#include "interposer/os/signal.h"

namespace memplace::signals {

struct StandIn {
    int signal;
    int stand_in;
};
inline constexpr std::array<StandIn, 2> kStandIns{{{SIGSEGV, SIGSTKFLT}, {SIGTRAP, 57}}};
/// The stand-ins show as blocked when this one is, so that a full mask reads back as full.
inline constexpr int kWitness = 58;

constexpr os::SignalMask with(os::SignalMask mask, int signal, bool is_in) {
    return is_in ? mask | os::mask_of(signal) : mask & ~os::mask_of(signal);
}
constexpr bool has(os::SignalMask mask, int signal) {
    return (mask & os::mask_of(signal)) != 0;
}

constexpr os::SignalMask for_kernel(os::SignalMask mask, os::SignalMask claimed) {
    for (const auto [signal, stand_in] : kStandIns) {
        if (has(claimed, signal)) mask = with(with(mask, stand_in, has(mask, signal)), signal, false);
    }
    return mask;
}

constexpr os::SignalMask for_program(os::SignalMask mask, os::SignalMask claimed) {
    for (const auto [signal, stand_in] : kStandIns) {
        if (!has(claimed, signal)) continue;
        mask = with(with(mask, signal, has(mask, signal) || has(mask, stand_in)), stand_in, has(mask, kWitness));
    }
    return mask;
}

inline bool any_claimed() {
    return os::vital_signals() != 0;
}

/// A set that the program passes, as the kernel should get it.
class KernelSet {
public:
    explicit KernelSet(const sigset_t* set) : given_(set != nullptr) {
        if (given_) os::store_mask(set_, for_kernel(os::mask_of(*set), os::vital_signals()));
    }
    const sigset_t* get() const { return given_ ? &set_ : nullptr; }

private:
    bool given_;
    sigset_t set_{};
};

inline void show_to_program(sigset_t& set) {
    os::store_mask(set, for_program(os::mask_of(set), os::vital_signals()));
}

/// For a thread whose mask has come from elsewhere. It also lets in a claimed signal that was put off.
inline void open_claimed_signals() {
    const os::SignalMask mask = os::signal_mask();
    const os::SignalMask claimed = os::vital_signals();
    if ((mask & claimed) != 0) os::set_signal_mask(for_kernel(for_program(mask, claimed), claimed));
}

}  // namespace memplace::signals
