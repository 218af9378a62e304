#include "interposer/os/signal.h"

#include "interposer/os/clock.h"
#include "interposer/os/proc.h"
#include "interposer/os/process.h"
#include "interposer/os/syscall.h"

// NOLINTNEXTLINE(*-reserved-identifier,*-naming): libc's second name for it
extern "C" int __sigaction(int signal, const struct sigaction* action, struct sigaction* before);

namespace memplace::os {
namespace {

constinit std::atomic<SignalMask> vital{0};

}  // namespace

SignalMask signal_mask() {
    SignalMask mask = 0;
    call(SYS_rt_sigprocmask, SIG_BLOCK, 0, &mask, sizeof mask);
    return mask;
}

void set_signal_mask(SignalMask mask) {
    call(SYS_rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof mask);
}

SignalMask vital_signals() {
    return vital.load(std::memory_order_relaxed);
}

void add_vital_signal(int signal) {
    vital |= mask_of(signal);
}

stack_t signal_stack() {
    stack_t stack = kNoSignalStack;
    call(SYS_sigaltstack, 0, &stack);
    return stack;
}

Error set_signal_stack(const stack_t& stack) {
    return error_of(call(SYS_sigaltstack, &stack, 0));
}

void send_again(const siginfo_t& info) {
    if (info.si_code > 0 || info.si_code == SI_TKILL) {
        call(SYS_rt_tgsigqueueinfo, process_id(), thread_id(), info.si_signo, &info);
    } else if (call(SYS_rt_sigqueueinfo, process_id(), info.si_signo, &info) < 0) {
        call(SYS_kill, process_id(), info.si_signo);  // only the main thread may pass for the sender
    }
}

int start_cpu_timer(int signal, const void* tag, Nanoseconds period) {
    sigevent event{};
    event.sigev_value.sival_ptr = const_cast<void*>(tag);
    event.sigev_signo = signal;
    event.sigev_notify = SIGEV_THREAD_ID;
    event._sigev_un._tid = thread_id();
    int id = -1;
    if (call(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &id) < 0) return -1;
    set_timer(id, period, period);
    return id;
}

void set_timer(int id, Nanoseconds first, Nanoseconds period) {
    const itimerspec times{as_timespec(period), as_timespec(first)};
    call(SYS_timer_settime, id, 0, &times, 0);
}

void delete_timer(int id) {
    call(SYS_timer_delete, id);
}

bool is_traced() {
    bool traced = false;
    for_each_status([&](std::string_view key, std::uint64_t number) { traced |= key == "TracerPid:" && number != 0; });
    return traced;
}

int libc_sigaction(int signal, const struct sigaction* action, struct sigaction* before) {
    return __sigaction(signal, action, before);
}

}  // namespace memplace::os
