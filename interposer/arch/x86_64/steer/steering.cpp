#include "interposer/features/replica/steer/steering.h"

#include <algorithm>
#include <utility>

#include "interposer/arch/x86_64/os/gs_base.h"
#include "interposer/arch/x86_64/steer/loads.h"
#include "interposer/features/replica/steer/explored.h"
#include "interposer/features/replica/steer/shadows.h"
#include "interposer/loader/objects.h"
#include "interposer/observe/code/hook.h"
#include "interposer/observe/code/original.h"
#include "interposer/observe/sample/sampling.h"
#include "interposer/observe/signals/signals.h"
#include "interposer/os/clock.h"
#include "interposer/os/memory.h"
#include "interposer/os/message.h"
#include "interposer/os/process.h"
#include "interposer/support/metadata.h"

namespace memplace::steer {
namespace {

using code::FunctionCopy;

constexpr const char* kGsInUse = "the program uses the GS segment itself";
constexpr const char* kLimited = "the program has limited its address space, of which steering needs 47 TiB";

// For some bursts after each piece of news, threads are stepped eagerly in code that is unexplored. Otherwise they are
// stepped just enough to notice the next.
constexpr double kEagerShare = 0.1;
constexpr double kIdleShare = 0.004;
constexpr int kBurstsAfterNewCopies = 50;
constexpr int kBurstsAfterNewLoad = 200;

/// An address-space limit that leaves the program 33 TiB beside the reservation.
constexpr Bytes kHarmlessLimit = 80 * kTiB;

constexpr Nanoseconds kShadowCheckInterval = 5 * kSecond;

/// What a thread's ticks and faults have found it at.
struct LastPosition {
    Address code;
    bool is_eager;
    /// Since the last burst of each kind, idle or eager. The next of that kind stands for them.
    std::array<std::uint32_t, 2> unsampled;
    std::uint32_t retried_load;  ///< the low bits of its address
};
constinit thread_local LastPosition own{};

class Steering final : public sample::Listener {
public:
    Steering(const Setup& setup, Loads& loads) : setup_(setup), layout_(setup.copies), loads_(loads) {}

    double share() const override { return !is_active() ? 0 : own.is_eager ? kEagerShare : kIdleShare; }
    void on_tick(ucontext_t& context) override;
    void on_burst(const sample::Burst& burst) override;
    bool on_fault(const siginfo_t& info, ucontext_t& context);

    void follow_thread();
    void work();
    void give_way_to(Bytes limit);
    void leave_gs_to_program();
    void expect_new_reads() {
        copies_made_at_ = os::now();
        explored_.forget();
        be_eager(kBurstsAfterNewCopies);
    }
    void after_fork_in_child() {
        is_child_ = true;
        if (layout_.is_distance(os::gs_base())) os::set_gs_base(0);
    }

    const Layout& layout() const { return layout_; }
    Counts counts() const { return loads_.counts(); }
    const char* why_stopped() const { return why_stopped_.load(); }
    bool has_reservation() const { return has_reservation_.load(); }

private:
    bool is_active() const { return copies_made_at_.load() != 0 && !is_child_ && why_stopped_.load() == nullptr; }
    unsigned own_copy() const {
        const auto cpu = static_cast<std::size_t>(os::current_cpu());
        return cpu < setup_.copy_of_cpu.size() ? std::min<unsigned>(setup_.copy_of_cpu[cpu], setup_.copies - 1) : 0;
    }
    void be_eager(int bursts) {
        if (eager_bursts_.load() < bursts) eager_bursts_ = bursts;
    }
    bool undo(const FunctionCopy& function, const code::Line& load);

    Setup setup_;
    Layout layout_;
    Loads& loads_;
    std::atomic<Nanoseconds> copies_made_at_{0};
    std::atomic<int> eager_bursts_{0};
    Explored explored_;
    std::atomic<const char*> why_stopped_{nullptr};
    std::atomic<bool> has_reservation_{true};
    bool is_child_ = false;
    std::atomic<bool> has_unsteered_all_{false};
    Nanoseconds next_shadow_check_ = 0;
};

constinit Steering* steering = nullptr;

void Steering::follow_thread() {
    const Address base = os::gs_base();
    if (base != 0 && !layout_.is_distance(base)) why_stopped_ = kGsInUse;
    if (!is_active()) return;
    if (const Address distance = layout_.distance(own_copy()); base != distance) os::set_gs_base(distance);
}

void Steering::on_tick(ucontext_t& context) {
    follow_thread();
    // A thread may never come to the entry again: it can spend the whole run in one loop.
    greg_t& rip = context.uc_mcontext.gregs[REG_RIP];
    const FunctionCopy* function = is_active() ? FunctionCopy::of(static_cast<Address>(rip)) : nullptr;
    const code::Line* line = function == nullptr ? nullptr : function->listing().line_at(static_cast<Address>(rip));
    if (line != nullptr && line->from != 0) rip = static_cast<greg_t>(function->listing().in_copy(*line));

    own.code = static_cast<Address>(rip);
    own.is_eager = eager_bursts_.load() > 0 && !explored_.has(own.code);
    if (is_active()) ++own.unsampled[own.is_eager ? 1 : 0];
}

void Steering::on_burst(const sample::Burst& burst) {
    if (!is_active()) return;
    if (own.is_eager) --eager_bursts_;
    explored_.note_burst_at(own.code);
    const std::uint32_t weight = std::exchange(own.unsampled[own.is_eager ? 1 : 0], 0);
    const Address base = os::gs_base();
    for (const sample::Access& access : burst.accesses) {
        if (!access.reads || !layout_.originals().contains(access.address)) continue;
        const bool has_copies = setup_.has_copies(access.address);
        if (has_copies && !access.through_gs) loads_.note_unsteered(code::original_of(access.code));
        if (setup_.on_read == nullptr) continue;
        Read read{.address = access.address, .own_copy = own_copy(), .node = burst.node, .weight = weight};
        if (has_copies && access.through_gs && layout_.is_distance(base)) read.copy = layout_.copy_at(base);
        setup_.on_read(read);
    }
}

/// Returns whether the load may read another address when it is made again.
bool Steering::undo(const FunctionCopy& function, const code::Line& load) {
    const Address base = os::gs_base();
    const Address in_original = function.listing().in_original(load);
    if (base == 0 || !loads_.is_known(in_original)) return false;
    const bool is_undone = function.is_steered(load) && function.set_steered(load, false, os::WritableCode::Wait::kNo);
    loads_.note_fault(in_original, is_undone);
    if (is_undone) return true;
    // Another thread is writing code, or has just undone this load. This one reads originals until its next tick.
    if (layout_.is_distance(base)) return os::set_gs_base(0);
    // The base is the program's and must stay. So only a second fault of the unsteered load shows that it is not ours.
    why_stopped_ = kGsInUse;
    const bool is_steered = function.is_steered(load);
    const auto this_load = static_cast<std::uint32_t>(in_original);
    const bool was_retried = std::exchange(own.retried_load, is_steered ? ~this_load : this_load) == this_load;
    return is_steered || !was_retried;
}

bool Steering::on_fault(const siginfo_t& info, ucontext_t& context) {
    greg_t& rip = context.uc_mcontext.gregs[REG_RIP];
    const FunctionCopy* function = info.si_code > 0 ? FunctionCopy::holding(static_cast<Address>(rip)) : nullptr;
    if (function == nullptr) return false;
    const code::Line& line = function->listing().line_holding(static_cast<Address>(rip));
    if (line.kind == code::Line::Kind::kLoad && undo(*function, line)) return true;
    // The fault is the program's own. It has it again in its own code, which its handler or its core file then shows.
    const Address in_original = function->listing().in_original(line);
    if (layout_.originals().contains(address_of(info.si_addr)) || function->is_patched_over(in_original)) return false;
    rip = static_cast<greg_t>(in_original);
    return true;
}

void Steering::work() {
    if (is_active() && os::now() >= next_shadow_check_) {
        next_shadow_check_ = os::now() + kShadowCheckInterval;
        if (!shadows_hold(layout_)) why_stopped_ = "the program has mapped memory where steered loads must fault";
    }
    if (why_stopped_.load() != nullptr && !has_unsteered_all_) {
        loads_.unsteer_all();
        has_unsteered_all_ = true;
    }
    if (!is_active() || !loads_.has_reports()) return;
    loader::while_objects_stay([&] {
        if (loads_.act_on_reports(copies_made_at_.load())) be_eager(kBurstsAfterNewLoad);
    });
}

/// Loads stay steered until the helper's next round. Meanwhile they fault on the hole as they did on the reservation:
/// the kernel hands out addresses from the top down, and the limit runs out long before it comes this far.
void Steering::give_way_to(Bytes limit) {
    const bool leaves_room = limit >= kHarmlessLimit;
    // A child of vfork has a limit of its own, but its parent's addresses.
    if (leaves_room || !signals::is_claiming_process() || !has_reservation_.exchange(false)) return;
    if (is_active()) os::say(kLimited, ", so loads are no longer steered");
    why_stopped_ = kLimited;
    release_shadows(layout_);
    code::release_spare_addresses();
}

void Steering::leave_gs_to_program() {
    constexpr Nanoseconds kLongestWaitForHelper = 5 * kSecond;
    why_stopped_ = kGsInUse;
    if (copies_made_at_.load() == 0) return;
    if (is_child_) return work();  // which has no helper to do it
    for (const Nanoseconds start = os::now(); !has_unsteered_all_ && os::now() - start < kLongestWaitForHelper;)
        os::sleep(kMillisecond);
}

}  // namespace

const char* start(const Setup& setup) {
    if (setup.copies == 0 || setup.copies > kMostCopies) return "threads can be steered to 64 copies at most";
    if (os::gs_base() != 0) return kGsInUse;
    if (!os::set_gs_base(0)) return "the kernel does not let us set the GS segment";
    if (!os::may_write_code()) return "the system forbids executable memory";
    Loads* loads = metadata::create_array<Loads>(1).data();
    Steering* fresh = loads == nullptr ? nullptr : metadata::create<Steering>(setup, *loads);
    if (fresh == nullptr) return "there is no memory for it";
    if (const char* reason = reserve_shadows(fresh->layout())) return reason;

    const char* reason = code::prepare_copies();
    if (reason == nullptr) reason = sample::listen(*fresh);
    if (reason != nullptr) {
        release_shadows(fresh->layout());
        return reason;
    }
    steering = fresh;
    signals::claim(SIGSEGV, [](siginfo_t& info, ucontext_t& context) { return steering->on_fault(info, context); });
    return nullptr;
}

const Layout& layout() {
    return steering->layout();
}

void begin_thread() {
    if (steering != nullptr) steering->follow_thread();
}

void expect_new_reads() {
    if (steering != nullptr) steering->expect_new_reads();
}

void work() {
    if (steering != nullptr) steering->work();
}

void give_way_to(Bytes limit) {
    if (steering != nullptr) steering->give_way_to(limit);
}

void leave_gs_to_program() {
    if (steering != nullptr) steering->leave_gs_to_program();
}

bool has_reservation() {
    return steering != nullptr && steering->has_reservation();
}

const char* why_stopped() {
    if (steering == nullptr) return nullptr;
    if (steering->has_reservation()) steering->give_way_to(os::address_space_limit());
    return steering->why_stopped();
}

void after_fork_in_child() {
    if (steering != nullptr) steering->after_fork_in_child();
}

Counts counts() {
    return steering == nullptr ? Counts{} : steering->counts();
}

}  // namespace memplace::steer
