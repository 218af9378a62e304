// While no signal is claimed, each of these only passes the call on.

#include "interposer/entry/signals.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include "interposer/entry/export.h"
#include "interposer/os/loader.h"
#include "interposer/replica/foreign_writes.h"
#include "interposer/runtime/thread_start.h"
#include "interposer/signals/masks.h"
#include "interposer/signals/signals.h"

namespace {

using memplace::os::NextDefinition;
using memplace::replica::ForeignWrites;
using memplace::signals::KernelSet;
namespace signals = memplace::signals;

using MaskCall = NextDefinition<int(int, const sigset_t*, sigset_t*)>;
using SignalCall = NextDefinition<sighandler_t(int, sighandler_t)>;

constinit MaskCall next_sigprocmask{"sigprocmask"};
constinit MaskCall next_pthread_sigmask{"pthread_sigmask"};
constinit SignalCall next_signal{"signal"};
constinit SignalCall next_sysv_signal{"__sysv_signal"};
constinit NextDefinition<int(const sigset_t*)> next_sigsuspend{"sigsuspend"};
constinit NextDefinition<int(pollfd*, nfds_t, const timespec*, const sigset_t*)> next_ppoll{"ppoll"};
constinit NextDefinition<int(int, fd_set*, fd_set*, fd_set*, const timespec*, const sigset_t*)> next_pselect{"pselect"};
constinit NextDefinition<int(int, epoll_event*, int, int, const sigset_t*)> next_epoll_pwait{"epoll_pwait"};

int change_mask(MaskCall& next, int how, const sigset_t* set, sigset_t* before) {
    if (!signals::any_claimed()) return next(how, set, before);
    sigset_t previous{};
    const int result = next(how, KernelSet(set).get(), &previous);
    if (result != 0) return result;
    if ((memplace::os::mask_of(previous) & memplace::os::vital_signals()) != 0 && set != nullptr) {
        // A signal that was put off stays blocked in the program's view by its stand-in alone.
        const sigset_t put_off{{memplace::os::vital_signals()}};
        next(SIG_UNBLOCK, &put_off, nullptr);
    }
    signals::show_to_program(previous);
    if (before != nullptr) memplace::os::store_mask(*before, memplace::os::mask_of(previous));
    return 0;
}

sighandler_t set_handler(SignalCall& next, int signal, sighandler_t handler, unsigned flags) {
    const bool is_claimed = signal > 0 && signal < NSIG && signals::has(memplace::os::vital_signals(), signal);
    if (!is_claimed || handler == SIG_ERR) return next(signal, handler);
    struct sigaction action{};
    action.sa_handler = handler;
    action.sa_flags = static_cast<int>(flags);
    return signals::exchange_action(signal, &action, &action) == 0 ? action.sa_handler : SIG_ERR;
}

}  // namespace

void memplace::entry::look_up_signal_calls() {
    const os::KeepLoaderError keep;
    [](auto&... calls) { (calls.get(), ...); }(os::next_sigaction, os::next_pthread_create, next_sigprocmask,
                                               next_pthread_sigmask, next_signal, next_sysv_signal, next_sigsuspend,
                                               next_ppoll, next_pselect, next_epoll_pwait);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names
extern "C" {

MEMPLACE_EXPORT int sigaction(int signal, const struct sigaction* action, struct sigaction* before) noexcept {
    return signals::exchange_action(signal, action, before);
}

MEMPLACE_EXPORT sighandler_t signal(int number, sighandler_t handler) noexcept {
    return set_handler(next_signal, number, handler, SA_RESTART);
}

/// What `signal` means in strict ISO C.
MEMPLACE_EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler) noexcept {  // NOLINT(bugprone-reserved-*)
    return set_handler(next_sysv_signal, number, handler, SA_RESETHAND | SA_NODEFER);
}

// Its other names.
MEMPLACE_EXPORT sighandler_t sysv_signal(int number, sighandler_t handler) noexcept {
    return set_handler(next_sysv_signal, number, handler, SA_RESETHAND | SA_NODEFER);
}
MEMPLACE_EXPORT sighandler_t bsd_signal(int number, sighandler_t handler) noexcept {
    return set_handler(next_signal, number, handler, SA_RESTART);
}

MEMPLACE_EXPORT int sigprocmask(int how, const sigset_t* set, sigset_t* before) noexcept {
    return change_mask(next_sigprocmask, how, set, before);
}

MEMPLACE_EXPORT int pthread_sigmask(int how, const sigset_t* set, sigset_t* before) noexcept {
    return change_mask(next_pthread_sigmask, how, set, before);
}

// A handler that ends one of these waits runs with its mask.

MEMPLACE_EXPORT int sigsuspend(const sigset_t* set) {
    return next_sigsuspend(KernelSet(set).get());
}

MEMPLACE_EXPORT int ppoll(pollfd* files, nfds_t count, const timespec* timeout, const sigset_t* set) {
    ForeignWrites writes;
    writes.hold(files, count * sizeof(pollfd));
    return next_ppoll(files, count, timeout, KernelSet(set).get());
}

MEMPLACE_EXPORT int pselect(int count, fd_set* readable, fd_set* writable, fd_set* exceptional, const timespec* timeout,
                            const sigset_t* set) {
    ForeignWrites writes;
    for (const fd_set* files : {readable, writable, exceptional}) writes.hold(files, sizeof(fd_set));
    return next_pselect(count, readable, writable, exceptional, timeout, KernelSet(set).get());
}

MEMPLACE_EXPORT int epoll_pwait(int epoll, epoll_event* events, int most, int timeout, const sigset_t* set) {
    ForeignWrites writes;
    writes.hold(events, static_cast<unsigned>(most) * sizeof(epoll_event));
    return next_epoll_pwait(epoll, events, most, timeout, KernelSet(set).get());
}

MEMPLACE_EXPORT int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*body)(void*),
                                   void* argument) noexcept {
    return memplace::runtime::create_thread(thread, attributes, body, argument,
                                            memplace::address_of(__builtin_return_address(0)));
}

MEMPLACE_EXPORT int thrd_create(thrd_t* thread, thrd_start_t body, void* argument) {
    return memplace::runtime::create_thread(thread, body, argument, memplace::address_of(__builtin_return_address(0)));
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
