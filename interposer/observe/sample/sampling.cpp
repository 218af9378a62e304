#include "interposer/observe/sample/sampling.h"

#include <sys/auxv.h>

#include <algorithm>

#include "interposer/base/chain.h"
#include "interposer/observe/code/module_code.h"
#include "interposer/observe/code/system_calls.h"
#include "interposer/observe/sample/burst_schedule.h"
#include "interposer/observe/sample/stepper.h"
#include "interposer/observe/signals/signals.h"
#include "interposer/observe/signals/stacks.h"
#include "interposer/os/clock.h"
#include "interposer/os/message.h"
#include "interposer/os/process.h"
#include "interposer/os/signal.h"
#include "interposer/support/metadata.h"

namespace memplace::sample {
namespace {

constexpr unsigned kStepsInBurst = 64;
/// Where steps are slow, as in an emulator, ticks fall between them. A burst is given up after so many with no step.
constexpr unsigned kMostTicksInStep = 8;
/// What Go gives its threads. A tick takes a quarter of it, or half in a thread that uses AMX.
constexpr Bytes kRoomyStack = 32 * kKiB;

/// It passes to a new thread once its owner has ended.
struct SampledThread {
    std::atomic<bool> is_taken;
    std::uint32_t number;
    std::atomic<int> timer;  ///< negative once it is deleted
    std::atomic<bool> in_burst;
    unsigned ticks_in_step;
    /// Bursts that a handler of the program has interrupted for long. It may yet return into them.
    unsigned suspended_bursts;
    Nanoseconds burst_began;  ///< by the thread's CPU clock
    BurstSchedule schedule;
    Steps steps;
    SampledThread* next;
};

constinit Chain<Listener> listeners;
constinit Chain<SampledThread> threads;
constinit std::atomic<std::uint32_t> thread_count{0};
constinit std::atomic<bool> program_sends_traps{false};
constinit std::atomic<bool> has_left_thread_out{false};
constinit std::atomic<bool> has_stopped{false};
constinit pid_t sampled_process = 0;
constinit pthread_key_t end_of_thread{};
constinit thread_local SampledThread* own = nullptr;

Nanoseconds cpu_time() {
    return os::read_clock(CLOCK_THREAD_CPUTIME_ID);
}

void end_burst(SampledThread& thread, ucontext_t& context) {
    set_stepping(context, false);
    thread.in_burst = false;
    const Burst burst{
        {thread.steps.accesses.data(), thread.steps.count}, os::current_node(), thread.number, thread.steps.taken};
    for (Listener& listener : listeners) listener.on_burst(burst);
    thread.schedule.note_burst(thread.burst_began, cpu_time());
}

void step(SampledThread& thread, ucontext_t& context) {
    thread.ticks_in_step = 0;
    if (thread.steps.taken++ == kStepsInBurst || !note_next_instruction(context, thread.steps))
        return end_burst(thread, context);
    set_stepping(context, true);
}

void end_ticks(SampledThread& thread) {
    if (const int timer = thread.timer.exchange(-1); timer >= 0) os::delete_timer(timer);
}

Nanoseconds wanted_tick_interval() {
    Nanoseconds wanted = kSecond;
    for (const Listener& listener : listeners) wanted = std::min(wanted, listener.tick_interval());
    return wanted;
}

void leave_thread_out(const char* reason) {
    if (!has_left_thread_out.exchange(true)) os::say(reason, ", so that thread is not sampled");
}

void tick(SampledThread& thread, ucontext_t& context) {
    // With SIGTRAP blocked after the return, as when one was put off, the first step would be fatal.
    const bool can_trap = (os::mask_of(context.uc_sigmask) & os::mask_of(SIGTRAP)) == 0;
    if (signals::is_nested() || is_stepping(context) || !can_trap) return;
    if (has_stopped.load() || signals::thread_state() == nullptr) return;  // the latter as the thread ends
    if (os::range_of(context.uc_stack).size() < kRoomyStack) {
        end_ticks(thread);
        return leave_thread_out("the program has replaced the signal stack that memplace gave a thread");
    }
    if (thread.in_burst && ++thread.ticks_in_step <= kMostTicksInStep) return;
    if (thread.in_burst.exchange(false)) ++thread.suspended_bursts;
    const Nanoseconds interval = wanted_tick_interval();
    const Moment moment(os::now(), interval);
    if (const int timer = thread.timer; timer >= 0) os::set_timer(timer, moment.until_next, interval);
    double share = 0;
    for (Listener& listener : listeners) {
        listener.on_tick(context);
        share = std::max(share, listener.share());
    }
    const Nanoseconds now = cpu_time();
    if (!thread.schedule.is_due(now, moment.number, share) || program_sends_traps.load(std::memory_order_relaxed))
        return;
    thread.in_burst = true;
    thread.burst_began = now;
    thread.steps.count = thread.steps.taken = 0;
    thread.steps.readable_page = 0;
    thread.steps.depths = {};
    step(thread, context);
}

bool on_trap(siginfo_t& info, ucontext_t& context) {
    SampledThread* thread = own;
    if (info.si_code == SI_TIMER && info.si_value.sival_ptr == &listeners) {
        if (thread != nullptr) tick(*thread, context);
        return true;
    }
    if (info.si_code <= 0 && !program_sends_traps.exchange(true))
        os::say("the program sends SIGTRAP, and one could be lost among ours; accesses are no longer sampled");
    if (thread == nullptr || !is_stepping(context)) return false;
    const bool is_step = info.si_code == TRAP_TRACE;
    if (thread->in_burst) {
        is_step ? step(*thread, context) : end_burst(*thread, context);
        return is_step;
    }
    if (!is_step || thread->suspended_bursts == 0) return false;  // the program steps itself
    --thread->suspended_bursts;
    set_stepping(context, false);
    return true;
}

SampledThread* take_record() {
    SampledThread* lowest = nullptr;
    do {
        lowest = nullptr;
        for (SampledThread& thread : threads) {
            if (!thread.is_taken.load() && (lowest == nullptr || thread.number < lowest->number)) lowest = &thread;
        }
    } while (lowest != nullptr && lowest->is_taken.exchange(true));
    if (lowest != nullptr) return lowest;
    SampledThread* fresh = metadata::create_array<SampledThread>(1).data();
    if (fresh == nullptr) return nullptr;
    fresh->is_taken = true;
    fresh->timer = -1;
    fresh->number = thread_count++;
    threads.add(*fresh);
    return fresh;
}

void end_thread(void* record) {
    if (os::process_id() != sampled_process) return;  // in a forked child, the timer's number may be the program's
    auto* thread = static_cast<SampledThread*>(record);
    end_ticks(*thread);
    os::process_id();  // ends the burst of a tick that was already pending
    own = nullptr;
    thread->is_taken = false;
}

/// Its own handler would get them, and take them for a crash.
bool would_lose_ticks() {
    code::prepare_to_find_system_calls();
    const std::optional<loader::LoadedObject> program = loader::find_loaded(getauxval(AT_PHDR));
    return program && code::sets_signal_actions_itself(*program);
}

}  // namespace

const char* listen(Listener& listener) {
    if (sampled_process == 0) {
        if (const char* reason = prepare_stepping()) return reason;
        if (os::is_traced()) return "a debugger or tracer is attached";
        if (would_lose_ticks()) return "the program sets its signal handlers past libc, as one in Go without cgo does";
        if (!signals::claim(SIGTRAP, on_trap) || pthread_key_create(&end_of_thread, end_thread) != 0)
            return "SIGTRAP cannot be handled";
        if (!signals::has_own_stack()) return "signals cannot be given a stack of their own";
        sampled_process = os::process_id();
        begin_thread();
    }
    if (own == nullptr) return "the kernel gives no timer on a thread's CPU clock";
    listeners.add(listener);
    return nullptr;
}

std::uint32_t present_thread() {
    return own->number;
}

void begin_thread() {
    if (sampled_process != os::process_id()) return;
    if (!signals::has_own_stack()) return leave_thread_out("there is no memory for a thread's signal stack");
    SampledThread* thread = take_record();
    if (thread == nullptr) return;
    thread->in_burst = false;
    thread->suspended_bursts = 0;
    thread->schedule.restart(cpu_time());
    const int timer = os::start_cpu_timer(SIGTRAP, &listeners, kShortestTick);
    if (timer < 0) {
        thread->is_taken = false;
        return;
    }
    thread->timer = timer;
    if (has_stopped.load()) end_ticks(*thread);
    pthread_setspecific(end_of_thread, thread);
    own = thread;
}

void before_bare_action(int signal) {
    if (signal != SIGTRAP || sampled_process != os::process_id() || has_stopped.exchange(true)) return;
    for (SampledThread& thread : threads) end_ticks(thread);
    os::say("the program sets the action of SIGTRAP by a bare system call; it is no longer sampled");
    // Ticks and steps that are under way must still find our handler.
    constexpr int kMostPolls = 200;
    for (int polls = 0, busy = 1; polls < kMostPolls && busy > 0; ++polls) {
        os::sleep(kShortestTick);
        busy = 0;
        for (const SampledThread& thread : threads) busy += thread.is_taken && thread.in_burst ? 1 : 0;
    }
}

}  // namespace memplace::sample
