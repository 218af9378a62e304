#include "interposer/features/replica/sealing_thread.h"

#include "interposer/features/replica/unseen_writers.h"
#include "interposer/observe/signals/signals.h"
#include "interposer/os/affinity.h"
#include "interposer/os/clock.h"
#include "interposer/os/proc.h"

namespace memplace::replica {
namespace {

using Outlook = Tender::Outlook;

constexpr Nanoseconds kSteeringInterval = 20 * kMillisecond;
constexpr Nanoseconds kFollowingInterval = 400 * kMillisecond;
/// A copy outlasts the last thread that could read it by this long.
constexpr Nanoseconds kCopyGrace = 10 * kSecond;

constexpr Nanoseconds interval_for(Outlook outlook) {
    return outlook == Outlook::kSealing ? 0 : outlook == Outlook::kWatching ? 40 * kMillisecond : 100 * kMillisecond;
}

}  // namespace

CopySet copies_reachable_by(pid_t thread, const plan::Readers& readers) {
    CopySet copies = 0;
    os::for_each_allowed_cpu(thread, [&](unsigned cpu) { copies |= only(readers.copy_of(cpu)); });
    return copies;
}

bool Keeper::begin() {
    os::Error error = library_.open();
    if (error == 0) sealer_ = os::create<Sealer>(realm_.protection, library_);
    for (Subject* subject : realm_.subjects) {
        auto* tender =
            sealer_ == nullptr ? nullptr : os::create<Tender>(*subject, realm_.protection, library_, *sealer_);
        if (tender != nullptr) {
            tenders_.add(*tender);
        } else {
            subject->note(Obstacle::kNoCopies, "the thread that makes copies cannot work (",
                          os::Cause{error != 0 ? error : ENOMEM}, "), so the data is not replicated");
        }
    }
    return sealer_ != nullptr;
}

void Keeper::run() {
    if (!begin()) return;
    for (Nanoseconds round_due = 0; !realm_.is_ending;) {
        if (os::now() >= round_due) {
            const Nanoseconds interval = interval_for(tend_all());
            round_due = os::now() + interval;
        }
        if (has_steered_) {
            steer::work();
            record_steering();
        }
        const Nanoseconds left = round_due - std::min(round_due, os::now());
        if (left > 0) os::sleep(has_steered_ ? std::min(left, kSteeringInterval) : left);
    }
}

Outlook Keeper::tend_all() {
    signals::recover();  // a write to what we protect must come to us
    look_for_unseen_writers();
    follow_threads();
    if (const char* reason = steer::why_stopped()) realm_.why_not_steered = reason;
    Outlook outlook = Outlook::kSettled;
    for (Tender& tender : tenders_) {
        outlook = std::max(outlook, tender.tend({realm_.reachable, realm_.why_not_steered, library_.has_peers()}));
        has_steered_ |= tender.has_shadows();
    }
    library_.tidy();
    // Processes that start together meet within the first moments. Later ones are seen when there is sealing to do.
    if (!library_.has_peers() && os::coarse_now() - started_at_ < 2 * kSecond) library_.look_around(std::nullopt);
    return outlook;
}

/// The guards note most signs before their writer begins. This finds those that came about past them.
void Keeper::look_for_unseen_writers() {
    if (realm_.protection.has_ended()) return;
    std::uint64_t library_size = 0;
    os::for_each_status([&](std::string_view key, std::uint64_t size) {
        if (key == "VmLib:") library_size = size;
    });
    if (std::exchange(library_size_, library_size) != library_size) unseen_writers::look_at_modules();
    if (const Nanoseconds start = os::now(); start >= process_due_) {
        unseen_writers::look_at_process();
        process_due_ = start + 500 * (os::now() - start);
    }
}

void Keeper::follow_threads() {
    const Nanoseconds now = os::coarse_now();
    if (realm_.readers.copies < 2 || now - followed_at_ < kFollowingInterval) return;
    followed_at_ = now;
    const CopySet all = ~CopySet{0} >> (plan::kMaxCopies - realm_.readers.copies);
    const pid_t process = os::process_id();
    CopySet found = 0;
    os::for_each_thread(process, [&](pid_t thread) {
        const CopySet copies = found == all ? 0 : copies_reachable_by(thread, realm_.readers);
        if ((copies & ~found) != 0 && !os::is_helper_thread(process, thread)) found |= copies;
    });
    if (found == 0) return;
    for (unsigned copy = 0; copy < realm_.readers.copies; ++copy) {
        if ((found & only(copy)) != 0) reachable_at_[copy] = now;
        if (reachable_at_[copy] != 0 && now - reachable_at_[copy] < kCopyGrace) found |= only(copy);
    }
    realm_.reachable = found;
}

void Keeper::record_steering() {
    const steer::Counts counts = steer::counts();
    // The sampled shares change all the time.
    const bool has_news = counts.functions != recorded_.functions || counts.loads != recorded_.loads ||
                          counts.functions_left_alone != recorded_.functions_left_alone ||
                          os::coarse_now() - recorded_at_ >= 2 * kSecond;
    if (!has_news) return;
    for (const Subject* subject : realm_.subjects) {
        Figures& figures = subject->figures();
        figures.steered_functions += counts.functions - recorded_.functions;
        figures.steered_loads += counts.loads - recorded_.loads;
        figures.functions_left_alone += counts.functions_left_alone - recorded_.functions_left_alone;
        if (counts.why_left_alone != nullptr) figures.why_left_alone.set(counts.why_left_alone);
        ++figures.revision;
    }
    recorded_ = counts;
    recorded_at_ = os::coarse_now();
}

}  // namespace memplace::replica
