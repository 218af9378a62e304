#include "interposer/arena/upkeep.h"

#include "interposer/arena/headroom.h"
#include "interposer/os/clock.h"

namespace memplace::arena {
namespace {

/// Huge pages gain nothing on less.
constexpr Bytes kLeastWorthCollapsing = 16 * kMiB;
constexpr Bytes kLeastWorthMoving = 16 * kMiB;

/// A program fills about 16 MiB of its own mappings in this time, on each thread.
constexpr Nanoseconds kAlertInterval = 8 * kMillisecond;
constexpr Nanoseconds kRoundInterval = 250 * kMillisecond;
constexpr Nanoseconds kQuietRoundInterval = 750 * kMillisecond;
/// Idle pages go after one to three such windows in a program that sleeps, and ten times later in one that computes.
constexpr Nanoseconds kAgeingWindow = 450 * kMillisecond;
constexpr Nanoseconds kBusyAgeingInterval = 10 * kSecond;
/// Long enough for the call that the helper made way for, and for a check after a fork that there is one thread.
constexpr Nanoseconds kPauseAfterMakingWay = 100 * kMillisecond;

bool collapses(const Backing& backing) {
    return backing.placement().has_huge_pages_where_dense();
}

}  // namespace

Upkeep::Upkeep(std::span<Arena* const> arenas) : arenas_(arenas), process_(os::process_id()) {}

void Upkeep::tend(Bytes about_to_idle) {
    scavenger_.tend(about_to_idle);
    after_change();
    if (helpers_error_.load(std::memory_order_relaxed) != 0) report(helpers_error_.exchange(0));
}

bool Upkeep::needs_helper() {
    return totals.awaiting_huge_pages >= kLeastWorthCollapsing || headroom::bytes_at_risk() >= kLeastWorthMoving ||
           (totals.at_stake() > kNegligibleIdle && !process_settings.keeps_all);
}

void Upkeep::call_helper() {
    if (helper_.is_running()) return helper_.wake();
    const TryLock lock(is_changing_helper_);
    if (!lock || helper_.is_running()) return;
    const Nanoseconds now = os::coarse_now();
    if (now >= no_helper_until_ && os::process_id() == process_) {  // which a child of vfork is not
        const auto body = [](void* self) { static_cast<Upkeep*>(self)->run(); };
        const os::Error error = is_retired_ ? EPERM : helper_.start(body, this);
        if (error == 0) return;
        no_helper_until_ = now + kSecond;
        report(error);
    }
    const Bytes idle = totals.idle;
    if (idle > kNegligibleIdle && !process_settings.keeps_all) scavenger_.release(idle - kNegligibleIdle / 2);
}

void Upkeep::report(os::Error error) const {
    for (const Arena* arena : arenas_) {
        if (arena != nullptr && collapses(arena->backing())) arena->backing().report(Trouble::kNoHelper, error);
    }
}

bool Upkeep::release_all() {
    for_each_heap(arenas_, [](Heap& heap) {
        heap.drain_cache();
        heap.finish_releases();
    });
    return scavenger_.release(kUnlimited) > 0;
}

void Upkeep::make_way() {
    for (;; os::sleep(kMillisecond / 10)) {
        const TryLock lock(is_changing_helper_);
        if (!lock) continue;
        helper_.stop();
        no_helper_until_ = os::coarse_now() + kPauseAfterMakingWay;
        break;
    }
    call_helper_if_needed();
}

void Upkeep::retire() {
    is_retired_ = true;
    make_way();
}

void Upkeep::after_fork_in_child() {
    process_ = os::process_id();
    scavenger_.after_fork_in_child();
    holes_.after_fork_in_child();
    headroom::after_fork_in_child();
    helper_.after_fork_in_child();
    is_changing_helper_ = false;
    no_helper_until_ = 0;
    totals.awaiting_huge_pages = 0;  // what it inherits is shared with its parent, and cannot be collapsed
}

void Upkeep::run() {
    if (first_start_ == 0) first_start_ = BareThread::now();
    for (Nanoseconds next_round = BareThread::now() + kRoundInterval; !helper_.must_stop();) {
        const Nanoseconds now = BareThread::now();
        guard_peak(now);
        if (now >= next_round) {
            const os::Usage usage = os::usage_of_other_threads();
            age(now, usage.cpu_time);
            scavenger_.check_trust();
            strays_.tend(arenas_, now, usage.page_faults, [&](bool& must_stop) { must_stop = helper_.must_stop(); });
            next_round = now + collapse(now, usage.page_faults);
        } else {
            helper_.sleep(is_alert_ ? kAlertInterval : next_round - now);
            if (is_alert_) next_round = std::min(next_round, now + kRoundInterval);
        }
    }
    is_alert_ = false;
}

void Upkeep::guard_peak(Nanoseconds now) {
    if (now >= alert_until_) is_alert_ = false;  // first, so that a thread that frees meanwhile wakes us
    if (totals.at_stake() <= kNegligibleIdle) return;
    alert_until_ = now + kSecond;
    is_alert_ = true;
    if (now < next_look_) return;
    next_look_ = now + kAlertInterval / 2;
    scavenger_.guard_peak(Scavenger::Caller::kHelper);
}

void Upkeep::age(Nanoseconds now, Nanoseconds cpu_time) {
    if (now - window_start_ < kAgeingWindow) return;
    const bool has_slept = cpu_time < cpu_time_at_window_start_ + (now - window_start_) / 10;
    window_start_ = now;
    cpu_time_at_window_start_ = cpu_time;
    if (totals.idle <= kNegligibleIdle || (!has_slept && now - last_ageing_ < kBusyAgeingInterval)) return;
    last_ageing_ = now;
    scavenger_.release_unneeded();
}

/// Returns the time until the next round.
Nanoseconds Upkeep::collapse(Nanoseconds now, std::uint64_t page_faults) {
    if (page_faults == page_faults_seen_ && !collapser_.has_candidates())
        return is_alert_ ? kRoundInterval : kQuietRoundInterval;
    if (now < next_collapse_) return kRoundInterval;
    page_faults_seen_ = page_faults;

    Bytes peaks = 0;
    for_each_heap(arenas_,
                  [&](const Heap& heap) { peaks += collapses(heap.backing()) ? heap.peak_in_use() : Bytes{0}; });
    collapser_.begin_round(peaks, now - first_start_);
    unsigned visited = 0;
    const auto pause = [&](bool& must_stop) {
        if (++visited % 8 == 0) guard_peak(BareThread::now());
        must_stop = helper_.must_stop();
    };
    for_each_heap(arenas_, [&](const Heap& heap) {
        if (!collapses(heap.backing())) return;
        if (const os::Error error = collapser_.visit(heap, pause)) helpers_error_ = error;
    });
    next_collapse_ = now + collapser_.rest();
    return kRoundInterval;
}

}  // namespace memplace::arena
