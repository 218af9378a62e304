#include "interposer/features/replica/sealing_thread.h"

#include "interposer/features/replica/unseen_writers.h"
#include "interposer/observe/signals/signals.h"
#include "interposer/os/affinity.h"
#include "interposer/os/clock.h"
#include "interposer/os/proc.h"
#include "interposer/support/helper_threads.h"

namespace memplace::replica {
namespace {

using Outlook = ChunkScanner::Outlook;

constexpr Nanoseconds kSteeringInterval = 20 * kMillisecond;
constexpr Nanoseconds kFollowingInterval = 400 * kMillisecond;
/// A copy outlasts the last thread that could read it by this long.
constexpr Nanoseconds kCopyGrace = 10 * kSecond;

constexpr Nanoseconds interval_for(Outlook outlook) {
    return outlook == Outlook::kSealing    ? Nanoseconds{0}
           : outlook == Outlook::kWatching ? 40 * kMillisecond
                                           : 100 * kMillisecond;
}

}  // namespace

CopySet copies_reachable_by(pid_t thread, const plan::Readers& readers) {
    CopySet copies = 0;
    os::for_each_allowed_cpu(thread, [&](unsigned cpu) { copies |= only(readers.copy_of(cpu)); });
    return copies;
}

bool SealingThread::begin() {
    os::Error error = catalog_.open();
    if (error == 0) sealer_ = metadata::create<Sealer>(shared_.protection, catalog_);
    for (ReplicatedRule* replicated : shared_.replicated_rules) {
        auto* scanner = sealer_ == nullptr
                            ? nullptr
                            : metadata::create<ChunkScanner>(*replicated, shared_.protection, catalog_, *sealer_);
        if (scanner != nullptr) {
            scanners_.add(*scanner);
        } else {
            replicated->note(Obstacle::kNoCopies, "the thread that makes copies cannot work (",
                             Cause{error != 0 ? error : ENOMEM}, "), so the data is not replicated");
        }
    }
    return sealer_ != nullptr;
}

void SealingThread::run() {
    if (!begin()) return;
    for (Nanoseconds round_due = 0; !shared_.is_ending;) {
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

Outlook SealingThread::tend_all() {
    signals::recover();  // a write to what we protect must come to us
    look_for_unseen_writers();
    follow_threads();
    if (const char* reason = steer::why_stopped()) shared_.why_not_steered = reason;
    Outlook outlook = Outlook::kSettled;
    for (ChunkScanner& scanner : scanners_) {
        outlook = std::max(outlook, scanner.tend({shared_.reachable, shared_.why_not_steered, catalog_.has_peers()}));
        has_steered_ |= scanner.has_shadows();
    }
    catalog_.tidy();
    // Processes that start together meet within the first moments. Later ones are seen when there is sealing to do.
    if (!catalog_.has_peers() && os::coarse_now() - started_at_ < 2 * kSecond) catalog_.look_around(std::nullopt);
    return outlook;
}

/// The guards note most signs before their writer begins. This finds those that came about past them.
void SealingThread::look_for_unseen_writers() {
    if (shared_.protection.has_ended()) return;
    std::uint64_t catalog_size = 0;
    os::for_each_status([&](std::string_view key, std::uint64_t size) {
        if (key == "VmLib:") catalog_size = size;
    });
    if (std::exchange(catalog_size_, catalog_size) != catalog_size) unseen_writers::look_at_modules();
    if (const Nanoseconds start = os::now(); start >= process_due_) {
        unseen_writers::look_at_process();
        process_due_ = start + 500 * (os::now() - start);
    }
}

void SealingThread::follow_threads() {
    const Nanoseconds now = os::coarse_now();
    if (shared_.readers.copies < 2 || now - followed_at_ < kFollowingInterval) return;
    followed_at_ = now;
    const CopySet all = ~CopySet{0} >> (plan::kMaxCopies - shared_.readers.copies);
    const pid_t process = os::process_id();
    CopySet found = 0;
    os::for_each_thread(process, [&](pid_t thread) {
        const CopySet copies = found == all ? 0 : copies_reachable_by(thread, shared_.readers);
        if ((copies & ~found) != 0 && !helper_threads::is_one(process, thread)) found |= copies;
    });
    if (found == 0) return;
    for (unsigned copy = 0; copy < shared_.readers.copies; ++copy) {
        if ((found & only(copy)) != 0) reachable_at_[copy] = now;
        if (reachable_at_[copy] != 0 && now - reachable_at_[copy] < kCopyGrace) found |= only(copy);
    }
    shared_.reachable = found;
}

void SealingThread::record_steering() {
    const steer::Counts counts = steer::counts();
    // The sampled shares change all the time.
    const bool has_news = counts.functions != recorded_.functions || counts.loads != recorded_.loads ||
                          counts.functions_left_alone != recorded_.functions_left_alone ||
                          os::coarse_now() - recorded_at_ >= 2 * kSecond;
    if (!has_news) return;
    for (const ReplicatedRule* replicated : shared_.replicated_rules) {
        Figures& figures = replicated->figures();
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
