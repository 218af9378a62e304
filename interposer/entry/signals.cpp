// While no signal is claimed, each of these only passes the call on.

#include "interposer/entry/signals.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include "interposer/entry/export.h"
#include "interposer/features/replica/foreign_writes.h"
#include "interposer/loader/objects.h"
#include "interposer/observe/signals/masks.h"
#include "interposer/observe/signals/signals.h"
#include "interposer/observe/signals/stacks.h"
#include "interposer/runtime/threads.h"

namespace {

using memplace::os::NextDefinition;
using memplace::replica::ForeignWrites;
using memplace::signals::WaitMask;
namespace os = memplace::os;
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
constinit NextDefinition<int(int, epoll_event*, int, const timespec*, const sigset_t*)> next_epoll_pwait2{
    "epoll_pwait2"};
constinit NextDefinition<int(const stack_t*, stack_t*)> next_sigaltstack{"sigaltstack"};
constinit NextDefinition<int(const ucontext_t*)> next_setcontext{"setcontext"};
constinit NextDefinition<int(ucontext_t*, const ucontext_t*)> next_swapcontext{"swapcontext"};
constinit NextDefinition<void(void*, int)> next_checked_longjmp{"__longjmp_chk"};
constinit NextDefinition<void(void*, int)> next_siglongjmp{"siglongjmp"};
constinit std::atomic<bool> has_looked_up{false};

int change_mask(MaskCall& next, int how, const sigset_t* set, sigset_t* before) {
    const bool is_valid = set == nullptr || how == SIG_BLOCK || how == SIG_UNBLOCK || how == SIG_SETMASK;
    if (!signals::any_claimed() || !is_valid) return next(how, set, before);
    const os::SignalMask previous = signals::for_program(os::signal_mask());
    if (set != nullptr) {
        const os::SignalMask given = os::mask_of(*set);
        const os::SignalMask wanted = how == SIG_SETMASK ? given
                                      : how == SIG_BLOCK ? previous | given
                                                         : previous & ~given;
        sigset_t for_kernel{};
        os::store_mask(for_kernel, signals::for_thread(wanted));
        if (const int result = next(SIG_SETMASK, &for_kernel, nullptr)) return result;
    }
    if (before != nullptr) os::store_mask(*before, previous);
    return 0;
}

/// A context has the kernel's mask unless the program has written one there. Blocking SIGTRAP only holds up the ticks,
/// but blocking SIGSEGV would make our faults fatal.
void open_faults_in(const ucontext_t* context) {
    if (!signals::is_claimed(SIGSEGV) || !signals::has(os::mask_of(context->uc_sigmask), SIGSEGV)) return;
    sigset_t& set = const_cast<ucontext_t*>(context)->uc_sigmask;
    os::store_mask(set, signals::for_thread(os::mask_of(set)));
}

sighandler_t set_handler(SignalCall& next, int signal, sighandler_t handler, unsigned flags) {
    if (!signals::is_claimed(signal) || handler == SIG_ERR)
        return signals::note_handler(signal, handler, next(signal, handler));
    struct sigaction action{};
    action.sa_handler = handler;
    action.sa_flags = static_cast<int>(flags);
    return signals::exchange_action(signal, &action, &action) == 0 ? action.sa_handler : SIG_ERR;
}

}  // namespace

[[gnu::noinline]] void memplace::entry::look_up_signal_calls() {
    if (has_looked_up.exchange(true)) return;
    const loader::KeepLoaderError keep;
    [](auto&... calls) { (calls.get(), ...); }(
        os::next_sigaction, os::next_pthread_create, next_sigprocmask, next_pthread_sigmask, next_signal,
        next_sysv_signal, next_sigsuspend, next_ppoll, next_pselect, next_epoll_pwait, next_epoll_pwait2,
        next_sigaltstack, next_setcontext, next_swapcontext, next_checked_longjmp, next_siglongjmp);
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
MEMPLACE_EXPORT sighandler_t ssignal(int number, sighandler_t handler) noexcept {
    return set_handler(next_signal, number, handler, SA_RESTART);
}

MEMPLACE_EXPORT int sigaltstack(const stack_t* stack, stack_t* before) noexcept {
    ForeignWrites writes;
    writes.hold(before, sizeof *before);
    if (stack != nullptr) writes.pin(os::range_of(*stack).begin, os::range_of(*stack).size());
    if (!signals::has_own_stack() || !signals::is_claiming_process()) return next_sigaltstack(stack, before);
    const os::Error error = signals::exchange_stack(stack, before);
    if (error != 0) errno = error;
    return error == 0 ? 0 : -1;
}

/// The fortified longjmp. It may go down the stack only from an alternate stack, and asks the kernel about that.
MEMPLACE_EXPORT void __longjmp_chk(void* target, int value) noexcept {  // NOLINT(*-reserved-identifier,*-naming)
    (signals::is_on_program_stack() ? next_siglongjmp : next_checked_longjmp)(target, value);
}

MEMPLACE_EXPORT int setcontext(const ucontext_t* context) noexcept {
    open_faults_in(context);
    return next_setcontext(context);
}

MEMPLACE_EXPORT int swapcontext(ucontext_t* saved, const ucontext_t* context) noexcept {
    if (!has_looked_up) memplace::entry::look_up_signal_calls();  // our own start may come here before our constructor
    open_faults_in(context);
    return next_swapcontext(saved, context);  // a tail call, since the saved context may be resumed more than once
}

MEMPLACE_EXPORT int sigprocmask(int how, const sigset_t* set, sigset_t* before) noexcept {
    return change_mask(next_sigprocmask, how, set, before);
}

MEMPLACE_EXPORT int pthread_sigmask(int how, const sigset_t* set, sigset_t* before) noexcept {
    return change_mask(next_pthread_sigmask, how, set, before);
}

// A handler that ends one of these waits runs with its mask.

MEMPLACE_EXPORT int sigsuspend(const sigset_t* set) {
    return next_sigsuspend(WaitMask(set).for_kernel());
}

MEMPLACE_EXPORT int ppoll(pollfd* files, nfds_t count, const timespec* timeout, const sigset_t* set) {
    ForeignWrites writes;
    writes.hold(files, count * sizeof(pollfd));
    return next_ppoll(files, count, timeout, WaitMask(set).for_kernel());
}

MEMPLACE_EXPORT int pselect(int count, fd_set* readable, fd_set* writable, fd_set* exceptional, const timespec* timeout,
                            const sigset_t* set) {
    ForeignWrites writes;
    for (const fd_set* files : {readable, writable, exceptional}) writes.hold(files, sizeof(fd_set));
    return next_pselect(count, readable, writable, exceptional, timeout, WaitMask(set).for_kernel());
}

MEMPLACE_EXPORT int epoll_pwait(int epoll, epoll_event* events, int most, int timeout, const sigset_t* set) {
    ForeignWrites writes;
    writes.hold(events, static_cast<unsigned>(most) * sizeof(epoll_event));
    return next_epoll_pwait(epoll, events, most, timeout, WaitMask(set).for_kernel());
}

MEMPLACE_EXPORT int epoll_pwait2(int epoll, epoll_event* events, int most, const timespec* timeout,
                                 const sigset_t* set) {
    if (next_epoll_pwait2.get() == nullptr) {  // before glibc 2.35
        errno = ENOSYS;
        return -1;
    }
    ForeignWrites writes;
    writes.hold(events, static_cast<unsigned>(most) * sizeof(epoll_event));
    return next_epoll_pwait2(epoll, events, most, timeout, WaitMask(set).for_kernel());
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
