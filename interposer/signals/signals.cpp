#include "interposer/signals/signals.h"

#include <algorithm>
#include <atomic>

#include "interposer/os/process.h"
#include "interposer/signals/masks.h"

namespace memplace::signals {
namespace {

using Action = struct sigaction;

/// Code that goes past our wrappers is told that our handler was there before, and may put it back later. So each
/// action that we recover from such code starts a generation, with a handler of its own.
constexpr std::size_t kGenerations = 4;

struct Claim {
    std::array<std::atomic<Handler>, 8> handlers;
    std::array<Action, kGenerations> of_program;
    std::size_t generation;
};

constinit std::array<Claim, kStandIns.size()> claims{};
constinit pid_t claiming_process = 0;
constinit std::atomic<bool> actions_locked{false};
constinit thread_local unsigned handlers_running = 0;

Claim& claim_of(int signal) {
    return claims[signal == SIGSEGV ? 0 : 1];
}

/// Its holder has the program's signals blocked, and waits for nothing.
class ActionsLock {
public:
    ActionsLock() {
        while (actions_locked.exchange(true, std::memory_order_acquire)) os::sleep(1000);
    }
    ActionsLock(const ActionsLock&) = delete;
    ~ActionsLock() { actions_locked.store(false, std::memory_order_release); }
};

bool has_handler(const Action& action) {
    return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

template <std::size_t kGeneration>
void dispatch(int signal, siginfo_t* info, void* context);
constexpr std::array<void (*)(int, siginfo_t*, void*), kGenerations> kDispatchers{dispatch<0>, dispatch<1>, dispatch<2>,
                                                                                  dispatch<3>};

/// The kernel picks the stack and restarts calls before any handler runs, so ours takes those flags from the program's.
int install(int signal, const Action& of_program) {
    Claim& claim = claim_of(signal);
    claim.of_program[claim.generation] = of_program;
    Action ours{};
    ours.sa_sigaction = kDispatchers[claim.generation];
    ours.sa_flags = SA_SIGINFO | SA_NODEFER |
                    (has_handler(of_program) ? of_program.sa_flags & (SA_ONSTACK | SA_RESTART) : SA_RESTART);
    // The stand-ins stay as they were when the signal came. In sigsuspend, the context has an older mask.
    os::SignalMask held_back = ~os::SignalMask{0};
    for (const auto [claimable, stand_in] : kStandIns)
        held_back = with(with(held_back, claimable, false), stand_in, false);
    // A fault may be handled on a small alternate stack, where a tick's frame would not fit as well.
    os::store_mask(ours.sa_mask, with(held_back, SIGTRAP, signal == SIGSEGV));
    return os::libc_sigaction(signal, &ours, nullptr);
}

/// The program's action, after taking in whatever has been installed past us. The caller has the lock.
const Action& current_action(int signal) {
    Claim& claim = claim_of(signal);
    if (Action found{}; os::libc_sigaction(signal, nullptr, &found) == 0) {
        const auto* ours = std::ranges::find(kDispatchers, found.sa_sigaction);
        if (ours != kDispatchers.end()) {
            claim.generation = static_cast<std::size_t>(ours - kDispatchers.begin());
        } else {
            claim.generation = std::min(claim.generation + 1, kGenerations - 1);
            install(signal, found);
        }
    }
    return claim.of_program[claim.generation];
}

/// The signal comes again as the handler returns, so a core shows the program's own registers.
void die_of(const siginfo_t& info) {
    const Action by_default{};
    os::libc_sigaction(info.si_signo, &by_default, nullptr);
    os::set_signal_mask(~os::SignalMask{0});
    os::send_again(info);
}

/// Blocks the signal in earnest, until the thread next changes its mask. It then waits, or finds another thread.
void put_off(const siginfo_t& info, ucontext_t& context) {
    os::store_mask(context.uc_sigmask, with(os::mask_of(context.uc_sigmask), info.si_signo, true));
    os::set_signal_mask(~os::SignalMask{0});
    os::send_again(info);
}

Action take_action(Action& stored) {
    const os::BlockedSignals blocked;
    const ActionsLock lock;
    const Action action = stored;
    if ((static_cast<unsigned>(action.sa_flags) & SA_RESETHAND) != 0) stored.sa_handler = SIG_DFL;
    return action;
}

/// Does what the kernel would have done without us.
void pass_on(int signal, Action& of_program, siginfo_t& info, ucontext_t& context) {
    const os::SignalMask claimed = os::vital_signals();
    const os::SignalMask blocked = for_program(os::mask_of(context.uc_sigmask), claimed);
    const bool is_fault = info.si_code > 0;
    const bool is_held_back =
        has(for_program(os::signal_mask(), claimed), signal) || (handlers_running > 0 && !is_fault);
    if (is_held_back) return is_fault ? die_of(info) : put_off(info, context);
    const Action action = take_action(of_program);
    if (action.sa_handler == SIG_IGN && !is_fault) return;
    if (!has_handler(action)) return die_of(info);

    const os::SignalMask itself = (action.sa_flags & SA_NODEFER) != 0 ? 0 : os::mask_of(signal);
    os::set_signal_mask(for_kernel(blocked | os::mask_of(action.sa_mask) | itself, claimed));
    action.sa_sigaction(signal, &info, &context);  // as the kernel does, whichever form the handler has
    // It may have blocked a claimed signal for the code that it returns to.
    const os::SignalMask after = os::mask_of(context.uc_sigmask);
    if ((after & claimed) != 0) os::store_mask(context.uc_sigmask, for_kernel(for_program(after, claimed), claimed));
}

bool ask_handlers(int signal, siginfo_t& info, ucontext_t& context) {
    const os::KeepErrno keep;
    ++handlers_running;
    const bool is_ours = std::ranges::any_of(claim_of(signal).handlers, [&](const std::atomic<Handler>& slot) {
        const Handler handler = slot.load(std::memory_order_acquire);
        return handler != nullptr && handler(info, context);
    });
    --handlers_running;
    return is_ours;
}

template <std::size_t kGeneration>
void dispatch(int signal, siginfo_t* info, void* context) {
    auto& interrupted = *static_cast<ucontext_t*>(context);
    if (!ask_handlers(signal, *info, interrupted))
        pass_on(signal, claim_of(signal).of_program[kGeneration], *info, interrupted);
}

/// Handlers that were installed before the claim may block the signal.
void reinstall_other_actions(int claimed) {
    for (int signal = 1; signal < NSIG; ++signal) {
        Action action{};
        if (has(os::vital_signals(), signal) || os::next_sigaction(signal, nullptr, &action) != 0) continue;
        if (!has_handler(action) || !has(os::mask_of(action.sa_mask), claimed)) continue;
        os::store_mask(action.sa_mask, for_kernel(os::mask_of(action.sa_mask), os::mask_of(claimed)));
        os::next_sigaction(signal, &action, nullptr);
    }
}

int exchange_other_action(int signal, const Action* action, Action* before) {
    Action adjusted{};
    if (action != nullptr) {
        adjusted = *action;
        adjusted.sa_mask = *KernelSet(&action->sa_mask).get();
    }
    const int result = os::next_sigaction(signal, action == nullptr ? nullptr : &adjusted, before);
    if (result == 0 && before != nullptr) show_to_program(before->sa_mask);
    return result;
}

}  // namespace

bool claim(int signal, Handler handler) {
    if (signal != SIGSEGV && signal != SIGTRAP) return false;
    const os::KeepErrno keep;
    Claim& claim = claim_of(signal);
    auto* slot = std::ranges::find_if(claim.handlers, [&](Handler held) { return held == nullptr || held == handler; });
    if (slot == claim.handlers.end()) return false;
    slot->store(handler, std::memory_order_release);
    if (has(os::vital_signals(), signal)) return true;

    if (Action found{}; os::libc_sigaction(signal, nullptr, &found) != 0 || install(signal, found) != 0) return false;
    claiming_process = os::process_id();
    os::add_vital_signal(signal);
    reinstall_other_actions(signal);
    open_claimed_signals();
    return true;
}

void recover() {
    if (!any_claimed()) return;
    const os::KeepErrno keep;
    const os::BlockedSignals blocked;
    const ActionsLock lock;
    for (const StandIn& claimable : kStandIns) {
        if (has(os::vital_signals(), claimable.signal)) current_action(claimable.signal);
    }
}

bool is_nested() {
    return handlers_running > 1;
}

int exchange_action(int signal, const Action* action, Action* before) {
    if (!any_claimed()) return os::next_sigaction(signal, action, before);
    // A child of vfork has actions of its own, but would write ours into its parent's memory.
    const bool is_claimed = signal > 0 && signal < NSIG && has(os::vital_signals(), signal);
    if (!is_claimed || os::process_id() != claiming_process) return exchange_other_action(signal, action, before);

    const Action wanted = action == nullptr ? Action{} : *action;  // the program's memory may fault: not under the lock
    Action previous{};
    {
        const os::BlockedSignals blocked;
        const ActionsLock lock;
        previous = current_action(signal);
        if (action != nullptr) install(signal, wanted);
    }
    if (before != nullptr) *before = previous;
    return 0;
}

void after_fork_in_child() {
    claiming_process = os::process_id();
    actions_locked = false;
}

}  // namespace memplace::signals
