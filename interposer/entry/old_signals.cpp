// The signal calls of System V and BSD. libc's own go straight to the kernel, past our wrappers, so these are made of
// the POSIX calls instead.

#include <csignal>

#include "interposer/entry/export.h"
#include "interposer/os/signal.h"

namespace {

int change_one(int how, int signal, sigset_t* before) {
    sigset_t one{};
    return sigaddset(&one, signal) != 0 ? -1 : sigprocmask(how, &one, before);
}

/// BSD's masks are the first 32 signals, in an int.
sigset_t set_of(int bits) {
    sigset_t set{};
    memplace::os::store_mask(set, static_cast<unsigned>(bits));
    return set;
}

int change_bits(int how, int bits) {
    const sigset_t set = set_of(bits);
    sigset_t before{};
    return sigprocmask(how, &set, &before) != 0 ? -1 : static_cast<int>(memplace::os::mask_of(before));
}

int suspend_with_bits(int bits) {
    const sigset_t set = set_of(bits);
    return sigsuspend(&set);
}

int suspend_for(int signal) {
    sigset_t set{};
    return sigprocmask(SIG_BLOCK, nullptr, &set) != 0 || sigdelset(&set, signal) != 0 ? -1 : sigsuspend(&set);
}

}  // namespace

// NOLINTBEGIN(*-reserved-identifier,*-naming,readability-inconsistent-declaration-parameter-name): libc's names
extern "C" {

MEMPLACE_EXPORT sighandler_t sigset(int signal, sighandler_t handler) noexcept {
    struct sigaction action{};
    action.sa_handler = handler;
    const bool holds = handler == SIG_HOLD;
    sigset_t before{};
    if (sigaction(signal, holds ? nullptr : &action, &action) != 0 ||
        change_one(holds ? SIG_BLOCK : SIG_UNBLOCK, signal, &before) != 0) {
        return SIG_ERR;
    }
    return sigismember(&before, signal) == 1 ? SIG_HOLD : action.sa_handler;
}

MEMPLACE_EXPORT int sigignore(int signal) noexcept {
    struct sigaction action{};
    action.sa_handler = SIG_IGN;
    return sigaction(signal, &action, nullptr);
}

MEMPLACE_EXPORT int sighold(int signal) noexcept {
    return change_one(SIG_BLOCK, signal, nullptr);
}

MEMPLACE_EXPORT int sigrelse(int signal) noexcept {
    return change_one(SIG_UNBLOCK, signal, nullptr);
}

MEMPLACE_EXPORT int sigblock(int bits) noexcept {
    return change_bits(SIG_BLOCK, bits);
}

MEMPLACE_EXPORT int sigsetmask(int bits) noexcept {
    return change_bits(SIG_SETMASK, bits);
}

MEMPLACE_EXPORT int siggetmask() noexcept {
    return change_bits(SIG_BLOCK, 0);
}

// `sigpause` takes a signal in System V and a mask in BSD. The symbol of that name is BSD's.

int system_v_sigpause(int signal) asm("__xpg_sigpause");
MEMPLACE_EXPORT int system_v_sigpause(int signal) {
    return suspend_for(signal);
}

int bsd_sigpause(int bits) asm("sigpause");
MEMPLACE_EXPORT int bsd_sigpause(int bits) {
    return suspend_with_bits(bits);
}

MEMPLACE_EXPORT int __sigpause(int signal_or_bits, int is_signal) {
    return is_signal != 0 ? suspend_for(signal_or_bits) : suspend_with_bits(signal_or_bits);
}

}  // extern "C"
// NOLINTEND(*-reserved-identifier,*-naming,readability-inconsistent-declaration-parameter-name)
