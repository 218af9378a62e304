#include "interposer/features/replica/steer/steering.h"

#include <algorithm>
#include <utility>

#include "interposer/features/replica/steer/explored.h"
#include "interposer/features/replica/steer/loads.h"
#include "interposer/features/replica/steer/shadows.h"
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

using rewriter::Fault;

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
/// More faults of checked loads between two ticks would cost over 1% of a thread's time.
constexpr std::uint8_t kMostFaultsInTick = 12;

/// What a thread's ticks and faults have found it at.
struct LastPosition {
    Address code;
    bool is_eager;
    bool was_moved;  ///< so that what it reads next is not what it has been reading
    std::uint8_t faults_in_tick;
    /// Since the last burst of each kind, idle or eager. The next of that kind stands for them.
    std::array<std::uint32_t, 2> unsampled;
    std::uint32_t retried_load;  ///< the low bits of its address
};
constinit thread_local LastPosition own{};

class Steering final : public sample::Listener {
public:
    Steering(const Setup& setup, Loads& loads) : setup_(setup), layout_(setup.copies), loads_(loads) {}
    const char* start();

    double share() const override { return !is_active() ? 0 : own.is_eager ? kEagerShare : kIdleShare; }
    void on_tick(ucontext_t& context) override;
    void on_burst(const sample::Burst& burst) override;
    bool on_fault(const siginfo_t& info, ucontext_t& context);

    void follow_thread();
    void show(Address address, Address stand_in);
    void hide(Address address) { table_.remove(address); }
    void set_copying(bool is_copying) { is_copying_ = is_copying; }
    bool work();
    void look_for_intruders();
    void give_way_to(Bytes limit);
    void leave_gs_to_program();
    void expect_new_reads() {
        copies_made_at_ = os::now();
        explored_.forget();
        be_eager(kBurstsAfterNewCopies);
    }
    void after_fork_in_child() {
        is_child_ = true;
        if (layout_.is_distance(rewriter::distance())) rewriter::set_distance(0);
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
    bool undo(const Fault& fault, const ucontext_t& context, bool is_on_replicated);
    Prefetches::Target target_at(Address address) const;

    Setup setup_;
    Layout layout_;
    Loads& loads_;
    CopyTable table_;
    std::atomic<Nanoseconds> copies_made_at_{0};
    std::atomic<bool> is_copying_{false};
    std::atomic<int> eager_bursts_{0};
    Explored explored_;
    std::atomic<const char*> why_stopped_{nullptr};
    std::atomic<bool> has_reservation_{true};
    bool is_child_ = false;
    std::atomic<bool> has_unsteered_all_{false};
    Nanoseconds next_shadow_check_ = 0;
};

constinit Steering* steering = nullptr;

const char* Steering::start() {
    if (const char* reason = reserve_shadows(layout_)) return reason;
    const char* reason = table_.open() ? rewriter::prepare(table_) : "there is no memory for it";
    if (reason == nullptr) reason = sample::listen(*this);
    if (reason == nullptr) return nullptr;
    table_.close();
    release_shadows(layout_);
    return reason;
}

void Steering::follow_thread() {
    const Address base = rewriter::distance();
    if (base != 0 && !layout_.is_distance(base)) why_stopped_ = kGsInUse;
    if (!is_active()) return;
    if (const Address distance = layout_.distance(own_copy()); base != distance) rewriter::set_distance(distance);
}

void Steering::show(Address address, Address stand_in) {
    table_.add(address, stand_in);
    if (is_child_ || why_stopped_.load() != nullptr) table_.remove(address);
}

void Steering::on_tick(ucontext_t& context) {
    follow_thread();
    // A thread may never come to the entry again: it can spend the whole run in one loop.
    own.was_moved = is_active() && rewriter::move_to_latest(context);
    own.faults_in_tick = 0;
    own.code = code::original_of(rewriter::next_instruction(context));
    own.is_eager = eager_bursts_.load() > 0 && !explored_.has(own.code);
    if (is_active()) ++own.unsampled[own.is_eager ? 1 : 0];
}

void Steering::on_burst(const sample::Burst& burst) {
    using Sight = Loads::Sight;
    if (!is_active()) return;
    if (own.is_eager) --eager_bursts_;
    explored_.note_burst_at(own.code);
    const std::uint32_t weight = std::exchange(own.unsampled[own.is_eager ? 1 : 0], 0);
    const Address base = rewriter::distance();
    for (const sample::Access& access : burst.accesses) {
        const Address load = access.reads ? rewriter::in_program(access.code) : 0;
        if (load == 0) continue;
        const Memory memory = setup_.memory_at(access.address);
        Read read{.address = access.address, .own_copy = own_copy(), .node = burst.node, .weight = weight};
        Sight sight = memory == Memory::kAwaitingCopies ? Sight::kAwaitingCopies : Sight::kOtherMemory;
        if (memory == Memory::kCopied && access.through_gs && layout_.is_distance(base) && !own.was_moved) {
            read.copy = layout_.copy_at(base);
            sight = Sight::kCopy;
        } else if (memory == Memory::kCopied) {
            read.miss = loads_.why_missed(load);
            sight = Sight::kOriginal;
        }
        loads_.note_sample(load, sight, !layout_.originals().contains(access.address));
        if (memory != Memory::kOther) setup_.on_read(read);
    }
}

/// Returns whether an unchecked load may read another address when it is made again.
bool Steering::undo(const Fault& fault, const ucontext_t& context, bool is_on_replicated) {
    const Address base = rewriter::distance();
    if (base == 0 || !loads_.is_known(fault.in_original)) return false;
    loads_.note_fault(fault, is_on_replicated);
    if (fault.is_steered && rewriter::unsteer(context)) return true;
    // Another thread is writing code, or has just undone this load. This one reads originals until its next tick.
    if (layout_.is_distance(base)) return rewriter::set_distance(0);
    // The base is the program's and must stay. So only a second fault of the unsteered load shows that it is not ours.
    why_stopped_ = kGsInUse;
    const bool is_steered = rewriter::fault_at(context).is_steered;
    const auto this_load = static_cast<std::uint32_t>(fault.in_original);
    const bool was_retried = std::exchange(own.retried_load, is_steered ? ~this_load : this_load) == this_load;
    return is_steered || !was_retried;
}

Prefetches::Target Steering::target_at(Address address) const {
    using enum Prefetches::Target;
    const Memory memory = setup_.memory_at(address);
    if (memory != Memory::kCopied && memory != Memory::kAwaitingCopies) return kOtherMemory;
    return layout_.originals().contains(address) ? kCopied : kCopiedStatic;
}

bool Steering::on_fault(const siginfo_t& info, ucontext_t& context) {
    const Fault fault = info.si_code > 0 ? rewriter::fault_at(context) : Fault{};
    if (fault.kind == Fault::Kind::kNotOurs) return false;
    if (fault.kind == Fault::Kind::kProbe) {
        loads_.prefetches().note_probe(fault.in_original, target_at(rewriter::end_probe(context)));
        return true;
    }
    const bool is_on_replicated = layout_.all_copies().contains(address_of(info.si_addr));
    if (fault.kind == Fault::Kind::kCheckedLoad) {
        rewriter::pass_check_by(context);
        if (++own.faults_in_tick != kMostFaultsInTick) return true;
        loads_.note_fault(fault, is_on_replicated);
        follow_thread();  // without a distance, each rebased load faults
        return true;
    }
    if (fault.kind == Fault::Kind::kUncheckedLoad && undo(fault, context, is_on_replicated)) return true;
    // The fault is the program's own. It has it again in its own code, which its handler or its core file then shows.
    return setup_.memory_at(address_of(info.si_addr)) == Memory::kOther && rewriter::return_to_original(context);
}

void Steering::look_for_intruders() {
    if (!is_active() || os::now() < next_shadow_check_) return;
    next_shadow_check_ = os::now() + kShadowCheckInterval;
    if (!shadows_hold(layout_)) why_stopped_ = "the program has mapped memory where steered loads must fault";
}

bool Steering::work() {
    if (why_stopped_.load() != nullptr && !has_unsteered_all_) {
        table_.clear();
        loads_.unsteer_all();
        has_unsteered_all_ = true;
    }
    if (is_active() && loads_.act_on_reports(copies_made_at_.load(), is_copying_)) be_eager(kBurstsAfterNewLoad);
    return is_active();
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
    if (is_child_) work();  // which has no helper to do it
    for (const Nanoseconds start = os::now(); !has_unsteered_all_ && os::now() - start < kLongestWaitForHelper;)
        os::sleep(kMillisecond);
}

}  // namespace

const char* start(const Setup& setup) {
    if (setup.copies == 0 || setup.copies > kMostCopies) return "threads can be steered to 64 copies at most";
    if (const char* reason = rewriter::why_impossible()) return reason;
    if (rewriter::distance() != 0) return kGsInUse;
    Loads* loads = metadata::create_array<Loads>(1).data();
    Steering* fresh = loads == nullptr ? nullptr : metadata::create<Steering>(setup, *loads);
    if (fresh == nullptr) return "there is no memory for it";
    if (const char* reason = fresh->start()) return reason;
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

void show(Address address, Address stand_in) {
    if (steering != nullptr) steering->show(address, stand_in);
}

void hide(Address address) {
    if (steering != nullptr) steering->hide(address);
}

void set_copying(bool is_copying) {
    if (steering != nullptr) steering->set_copying(is_copying);
}

void expect_new_reads() {
    if (steering != nullptr) steering->expect_new_reads();
}

bool work() {
    return steering != nullptr && steering->work();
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
    steering->look_for_intruders();
    return steering->why_stopped();
}

void after_fork_in_child() {
    if (steering != nullptr) steering->after_fork_in_child();
}

Counts counts() {
    return steering == nullptr ? Counts{} : steering->counts();
}

}  // namespace memplace::steer
