#include "interposer/observe/signals/signals.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "interposer/observe/signals/masks.h"
#include "interposer/observe/signals/stacks.h"
#include "interposer/os/process.h"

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

/// How the kernel's action for a signal that is not claimed differs from the program's.
struct Adjustment {
    std::atomic<InfoHandler> handler;          ///< the program's, where the kernel has `enter_on_program_stack`
    std::atomic<os::SignalMask> flipped_bits;  ///< of the mask
};

constinit std::array<Claim, kClaimable.size()> claims{};
constinit std::array<Adjustment, NSIG> adjustments{};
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

bool wants_alternate_stack(const Action& action) {
    return has_handler(action) && (action.sa_flags & SA_ONSTACK) != 0;
}

template <std::size_t kGeneration>
void dispatch(int signal, siginfo_t* info, void* context);
constexpr std::array<InfoHandler, kGenerations> kDispatchers{dispatch<0>, dispatch<1>, dispatch<2>, dispatch<3>};

/// The kernel decides whether to restart a call before any handler runs, so ours takes that flag from the program's.
int install(int signal, const Action& of_program) {
    Claim& claim = claim_of(signal);
    claim.of_program[claim.generation] = of_program;
    Action ours{};
    ours.sa_sigaction = kDispatchers[claim.generation];
    ours.sa_flags = SA_SIGINFO | SA_NODEFER | (has_handler(of_program) ? of_program.sa_flags & SA_RESTART : SA_RESTART);
    if (can_move_frames() || wants_alternate_stack(of_program)) ours.sa_flags |= SA_ONSTACK;
    // A tick waits until a fault has been handled.
    os::store_mask(ours.sa_mask, ~(os::mask_of(SIGSEGV) | os::mask_of(signal)));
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

void deliver_claimed(int signal, siginfo_t* info, ucontext_t* context, Delivery delivery) {
    os::set_signal_mask(delivery.mask);
    delivery.handler(signal, info, context);  // as the kernel does, whichever form the handler has
    // It may have blocked a claimed signal for the code that it returns to.
    const os::SignalMask after = os::mask_of(context->uc_sigmask);
    if ((after & os::vital_signals()) != 0) os::store_mask(context->uc_sigmask, for_thread(for_program(after)));
}

/// Does what the kernel would have done without us.
void pass_on(int signal, Action& of_program, siginfo_t& info, ucontext_t& context, const void* entry) {
    const bool is_fault = info.si_code > 0;
    // A fault that is blocked is fatal, so only the kernel's own mask is trusted with that.
    const os::SignalMask blocked =
        is_fault ? encoding().for_program(os::mask_of(context.uc_sigmask)) : mask_when_interrupted(context);
    if (is_fault && (has(blocked, signal) || was_moving_frame(context))) return die_of(info);
    if (!is_fault && (has(blocked, signal) || handlers_running > 0)) return put_off(info, context);
    const Action action = take_action(of_program);
    if (action.sa_handler == SIG_IGN && !is_fault) return;
    if (!has_handler(action)) return die_of(info);

    const os::SignalMask itself = (action.sa_flags & SA_NODEFER) != 0 ? 0 : os::mask_of(signal);
    const Delivery delivery{action.sa_sigaction, for_kernel(blocked | os::mask_of(action.sa_mask) | itself)};
    deliver_on_program_stack(signal, info, context, entry, wants_alternate_stack(action), deliver_claimed, delivery);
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
        pass_on(signal, claim_of(signal).of_program[kGeneration], *info, interrupted, __builtin_frame_address(0));
}

/// Stands for each handler with SA_ONSTACK of a signal that is not claimed.
void enter_on_program_stack(int signal, siginfo_t* info, void* context) {
    const Deliverer call = [](int number, siginfo_t* moved_info, ucontext_t* moved_context, Delivery delivery) {
        delivery.handler(number, moved_info, moved_context);
    };
    const InfoHandler handler = adjustments[static_cast<std::size_t>(signal)].handler;
    deliver_on_program_stack(signal, *info, *static_cast<ucontext_t*>(context), __builtin_frame_address(0), true, call,
                             {handler, 0});
}

/// Go preempts its goroutines by this signal, also where it is only a library.
bool is_from_go(int signal, const Action& action) {
    constexpr int kFlags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
    return signal == SIGURG && (action.sa_flags & kFlags) == kFlags &&
           Encoding::is_blanket(os::mask_of(action.sa_mask));
}

Action adjust(int signal, Action action) {
    Adjustment& adjustment = adjustments[static_cast<std::size_t>(signal)];
    adjustment.flipped_bits = 0;
    if (!has_handler(action)) return action;
    leave_to_program(signal);
    if (is_from_go(signal, action)) leave_frames_on_alternate_stack();
    const os::SignalMask mask = os::mask_of(action.sa_mask);
    os::store_mask(action.sa_mask, for_kernel(mask));
    adjustment.flipped_bits = mask ^ os::mask_of(action.sa_mask);
    if (can_move_frames() && wants_alternate_stack(action) && action.sa_sigaction != enter_on_program_stack)
        adjustment.handler = std::exchange(action.sa_sigaction, enter_on_program_stack);
    return action;
}

int exchange_other_action(int signal, const Action* action, Action* before) {
    const Adjustment& adjustment = adjustments[static_cast<std::size_t>(signal)];
    const InfoHandler handler = adjustment.handler;
    const os::SignalMask flipped_bits = adjustment.flipped_bits;
    Action adjusted{};
    if (action != nullptr) {
        adjusted = is_claiming_process() ? adjust(signal, *action) : *action;
        action = &adjusted;
    }
    const int result = os::next_sigaction(signal, action, before);
    if (result != 0 || before == nullptr) return result;
    if (before->sa_sigaction == enter_on_program_stack) before->sa_sigaction = handler;
    os::store_mask(before->sa_mask, os::mask_of(before->sa_mask) ^ flipped_bits);
    return 0;
}

/// Handlers that were installed before a claim may block the signal, or want the alternate stack.
void reinstall_other_actions() {
    for (int signal = 1; signal < NSIG; ++signal) {
        Action action{};
        if (!is_claimed(signal) && exchange_other_action(signal, nullptr, &action) == 0 && has_handler(action))
            exchange_other_action(signal, &action, nullptr);
    }
}

}  // namespace

bool claim(int signal, Handler handler) {
    if (signal != SIGSEGV && signal != SIGTRAP) return false;
    const os::KeepErrno keep;
    Claim& claim = claim_of(signal);
    auto* slot = std::ranges::find_if(claim.handlers, [&](Handler held) { return held == nullptr || held == handler; });
    if (slot == claim.handlers.end()) return false;
    slot->store(handler, std::memory_order_release);
    if (is_claimed(signal)) return true;

    if (claiming_process == 0 && prepare_thread_states()) begin_thread({});
    claiming_process = os::process_id();
    if (Action found{}; os::libc_sigaction(signal, nullptr, &found) != 0 || install(signal, found) != 0) return false;
    const os::SignalMask mask = for_program(os::signal_mask());
    os::add_vital_signal(signal);
    os::set_signal_mask(for_thread(mask));
    reinstall_other_actions();
    return true;
}

void begin_thread(LastMask of_creator) {
    if (ThreadState* state = take_thread_state()) set_own_stack(*state);
    inherit_mask(of_creator);
}

bool is_claimed(int signal) {
    return signal > 0 && signal < NSIG && has(os::vital_signals(), signal);
}

bool is_claiming_process() {
    return os::process_id() == claiming_process;
}

void recover() {
    if (!any_claimed()) return;
    const os::KeepErrno keep;
    const os::BlockedSignals blocked;
    const ActionsLock lock;
    for (const int signal : kClaimable) {
        if (is_claimed(signal)) current_action(signal);
    }
}

bool is_nested() {
    return handlers_running > 1;
}

int exchange_action(int signal, const Action* action, Action* before) {
    if (!any_claimed() || signal <= 0 || signal >= NSIG) return os::next_sigaction(signal, action, before);
    if (!is_claimed(signal) || !is_claiming_process()) return exchange_other_action(signal, action, before);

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

sighandler_t note_handler(int signal, sighandler_t handler, sighandler_t before) {
    if (!any_claimed() || before == SIG_ERR) return before;
    Action action{};
    action.sa_handler = handler;
    if (is_claiming_process()) adjust(signal, action);
    action.sa_handler = before;
    if (action.sa_sigaction == enter_on_program_stack)
        action.sa_sigaction = adjustments[static_cast<std::size_t>(signal)].handler;
    return action.sa_handler;
}

void after_fork_in_child() {
    if (claiming_process != 0) claiming_process = os::process_id();
    actions_locked = false;
}

}  // namespace memplace::signals
