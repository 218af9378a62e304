#include "interposer/features/replica/sealing_thread.h"

#include "interposer/arena/promises.h"
#include "interposer/features/replica/unseen_writers.h"
#include "interposer/observe/signals/signals.h"
#include "interposer/os/affinity.h"
#include "interposer/os/clock.h"
#include "interposer/os/proc.h"
#include "interposer/support/helper_threads.h"
#include "policy/match/glob.h"

namespace memplace::replica {
namespace {

using Outlook = ChunkScanner::Outlook;

constexpr Nanoseconds kFollowingInterval = 400 * kMillisecond;
/// A copy outlasts the last thread that could read it by this long.
constexpr Nanoseconds kCopyGrace = 10 * kSecond;

constexpr Nanoseconds interval_for(Outlook outlook) {
    return outlook == Outlook::kSealing    ? Nanoseconds{0}
           : outlook == Outlook::kWatching ? 40 * kMillisecond
                                           : 100 * kMillisecond;
}

}  // namespace

ReplicatedRule* SharedState::rule_of(Address address, const Chunk& chunk) const {
    for (ReplicatedRule* replicated : replicated_rules) {
        if (replicated->lane.contains(address) || (chunk.is_adopted && chunk.rule == replicated->index))
            return replicated;
    }
    return nullptr;
}

CopySet copies_reachable_by(pid_t thread, const plan::Readers& readers) {
    CopySet copies = 0;
    os::for_each_allowed_cpu(thread, [&](unsigned cpu) { copies |= only(readers.copy_of(cpu)); });
    return copies;
}

bool SealingThread::begin() {
    os::Error error = catalog_.open();
    if (error == 0) sealer_ = metadata::create<Sealer>(shared_.protection, catalog_, copy_threads_);
    for (ReplicatedRule* replicated : shared_.replicated_rules) {
        auto* scanner = sealer_ == nullptr
                            ? nullptr
                            : metadata::create<ChunkScanner>(*replicated, shared_.protection, shared_.adoption,
                                                             catalog_, *sealer_, shared_.spare);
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
    while (!shared_.is_ending) {
        const Nanoseconds interval = interval_for(tend_all());
        if (has_steered_) record_steering();
        rest(interval);
    }
    arena::promises.set_limit(kUnlimited);
    withdraw_copies_of(nullptr);  // the leases end with this thread
    copy_threads_.end();
}

void SealingThread::rest(Nanoseconds interval) {
    const Nanoseconds until = os::now() + interval;
    do {
        const Nanoseconds end = std::min(until, shared_.spare.due());
        const bool has_excess = arena::promises.await_excess(end - std::min(end, os::now()));
        if (has_excess || os::now() >= shared_.spare.due()) keep_room();
    } while (os::now() < until);
}

void SealingThread::keep_room() {
    if (!shared_.spare.review(cpus_)) return;
    for (ChunkScanner& scanner : scanners_) scanner.make_way();
    catalog_.tidy();
    arena::promises.set_limit(kUnlimited);
}

Outlook SealingThread::tend_all() {
    signals::recover();  // a write to what we protect must come to us
    look_for_unseen_writers();
    follow_threads();
    tend_files();
    shared_.protection.mappings().update();
    shared_.loans.end_idle([&](Address address, const Chunk& chunk, bool& is_wanted) {
        const ReplicatedRule* replicated = shared_.rule_of(address, chunk);
        is_wanted = replicated == nullptr || chunk.used == 0 || replicated->wants(chunk);
    });
    if (const char* reason = steer::why_stopped()) shared_.why_not_steered = reason;
    Outlook outlook = Outlook::kSettled;
    Holdings holdings;
    for (ChunkScanner& scanner : scanners_) {
        outlook = std::max(outlook, scanner.tend({shared_.reachable, shared_.why_not_steered, catalog_.has_peers(),
                                                  steer::counts().meets_unsealed_parts}));
        has_steered_ |= scanner.has_shadows();
        holdings.replaced += scanner.holdings().replaced;
        holdings.extra += scanner.holdings().extra;
    }
    shared_.spare.note(holdings);
    catalog_.tidy();
    // Processes that start together meet within the first moments. Later ones are seen when there is sealing to do.
    if (!catalog_.has_peers() && os::coarse_now() - started_at_ < 2 * kSecond) catalog_.look_around(std::nullopt);
    return outlook;
}

/// The guards note most signs before their writer begins. This finds those that came about past them.
void SealingThread::look_for_unseen_writers() {
    if (shared_.protection.has_ended_for_all()) return;
    std::uint64_t size_of_modules = 0;
    os::for_each_status([&](std::string_view key, std::uint64_t size) {
        if (key == "VmLib:") size_of_modules = size;
    });
    if (std::exchange(size_of_modules_, size_of_modules) != size_of_modules) unseen_writers::look_at_modules();
    if (const Nanoseconds start = os::now(); start >= process_due_) {
        unseen_writers::look_at_process();
        process_due_ = start + 500 * (os::now() - start);
    }
}

void SealingThread::withdraw_copies_of(const MappedFile* file) {
    shared_.protection.chunks().for_each(shared_.adoption.in_use()[0], [&](Address address, Chunk& chunk) {
        if (chunk.state == Chunk::State::kOpen) return;
        const Protection::Lock lock(shared_.protection, address);
        if (chunk.file != nullptr && (chunk.file == file || file == nullptr)) shared_.protection.open(address, chunk);
    });
}

void SealingThread::tend_files() {
    shared_.files.tend([&](const MappedFile& file, const char* why) {
        withdraw_copies_of(&file);
        (*std::ranges::find(shared_.replicated_rules, file.rule, &ReplicatedRule::index))
            ->note(Obstacle::kRefusedObject, match::base_name(file.path.view()), " is not replicated, since ", why);
    });
}

void SealingThread::follow_threads() {
    const Nanoseconds now = os::coarse_now();
    if (shared_.readers.copies < 2 || now - followed_at_ < kFollowingInterval) return;
    followed_at_ = now;
    const pid_t process = os::process_id();
    CopySet found = 0;
    cpu_set_t cpus{};
    os::for_each_thread(process, [&](pid_t thread) {
        cpu_set_t more = cpus;
        // A machine may have more CPUs than a set can hold.
        if ((os::add_cpus_of(thread, more) && CPU_EQUAL(&more, &cpus)) || helper_threads::is_one(process, thread))
            return;
        cpus = more;
        found |= copies_reachable_by(thread, shared_.readers);
    });
    copy_threads_.keep_to(cpus);
    cpus_ = static_cast<unsigned>(CPU_COUNT(&cpus));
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
