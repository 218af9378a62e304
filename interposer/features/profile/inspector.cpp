#include "interposer/features/profile/inspector.h"

#include <algorithm>
#include <utility>

#include "interposer/os/clock.h"
#include "interposer/os/inspect.h"
#include "interposer/os/memory.h"
#include "interposer/os/page_state.h"
#include "policy/base/hash.h"

namespace memplace::record {
namespace {

using State = InspectedBlock::State;

constexpr Bytes kLeastBlock = 8 * kKiB;
constexpr double kLeastSite = 256 * kKiB;
/// How many windows of 2 MiB the kernel is asked about. A larger block is judged by those.
constexpr std::uint64_t kWindowsToMeasure = 4096;
constexpr std::uint64_t kWindowsToLook = 32;
/// The share of the faults, or of the growth, that counts as all.
constexpr double kNearlyAll = 0.85;

struct Toucher {
    std::uint64_t faults_at_last_look;
    unsigned group;  ///< 1 for the main thread, and 0 until it has one
};
constinit thread_local Toucher this_toucher{};

double resident_share(Range block, std::uint64_t windows) {
    constexpr Bytes kWindow = 2 * kMiB;
    const Range pages{round_down(block.begin, os::page_size()), round_up(block.end, os::page_size())};
    const Bytes step = std::max<Bytes>(round_down(pages.size() / windows, os::page_size()), kWindow);
    double resident = 0;
    double asked = 0;
    for (Address begin = pages.begin; begin < pages.end; begin += step) {
        const Range window{begin, std::min<Address>(begin + kWindow, pages.end)};
        resident += static_cast<double>(os::touched_bytes(window));
        asked += static_cast<double>(window.size());
    }
    return resident / asked;
}

double bytes_of(const InspectedBlock& block) {
    return block.weight * static_cast<double>(block.range.size());
}

void measure(InspectedBlock& block) {
    if (block.touched_share == 1) return;
    const double share = std::max(resident_share(block.range, kWindowsToMeasure), block.touched_share);
    const double more = share - std::exchange(block.touched_share, share);
    std::atomic_ref(block.site->stored->touched_bytes).fetch_add(more * bytes_of(block));
}

/// Counts the thread's CPU time for a scope.
class Stopwatch {
public:
    explicit Stopwatch(Nanoseconds& total) : total_(total) {}
    Stopwatch(const Stopwatch&) = delete;
    ~Stopwatch() { total_ += so_far(); }

    Nanoseconds so_far() const { return os::read_clock(CLOCK_THREAD_CPUTIME_ID) - began_; }

private:
    Nanoseconds& total_;
    Nanoseconds began_ = os::read_clock(CLOCK_THREAD_CPUTIME_ID);
};

/// A serial fill overlaps a parallel one of another site for two looks at most: at its start and at its end.
void credit_together(SitePages& site, const SitePages* grown, double all_growth) {
    double of_site = 0;  // the threads of a parallel region have a record each
    for (; grown != nullptr; grown = grown->next_grown) of_site += grown->id == site.id ? grown->growth : 0;
    if (of_site >= kNearlyAll * all_growth) {
        site.stored->touched_together += site.growth;
        return;
    }
    site.contested += site.growth;
    if (++site.contested_looks > 2) site.stored->touched_together += std::exchange(site.contested, 0);
}

void count_rewrite(SitePages& site, Nanoseconds time) {
    format::PagesRecord& stored = *site.stored;
    if (time <= stored.last_rewrite) return;
    if (stored.rewrites++ > 0) stored.longest_pause = std::max(stored.longest_pause, time - stored.last_rewrite);
    stored.last_rewrite = time;
}

}  // namespace

void Inspector::follow_use() {
    follows_use_ = true;
    this_toucher.group = 1;
}

InspectedBlock* Inspector::begin(Range block, SitePages& site, double live_bytes) {
    if (block.size() < kLeastBlock) return nullptr;
    // Each block stands for a 16th of what the site has allocated so far, so their number grows with its logarithm.
    const auto size = static_cast<double>(block.size());
    site.allocated += size;
    site.unrepresented += size;
    if (live_bytes < kLeastSite || site.unrepresented < site.allocated / 16) return nullptr;
    if (site.stored == nullptr) site.stored = profile_.add(format::PagesRecord{.site = site.number}).record;
    // Small blocks leave room for large ones.
    InspectedBlock* added =
        site.stored == nullptr ? nullptr : take_free(blocks_.size() / (block.size() < kMiB ? 2 : 1));
    if (added == nullptr) return nullptr;

    if (has_threads()) look();
    added->range = block;
    added->site = &site;
    added->weight = std::exchange(site.unrepresented, 0) / size;
    added->born = added->inspected = os::now();
    added->touched_share = 0;
    // Recycled pages are nobody's first touch, unless there is only one thread that it can have been.
    added->seen_share = has_threads() ? resident_share(block, kWindowsToLook) : 0;
    added->hashes = {};
    added->unconfirmed_rewrite = 0;
    site.stored->bytes += bytes_of(*added);
    added->state.store(State::kLive, std::memory_order_release);
    return added;
}

InspectedBlock* Inspector::take_free(std::size_t among) {
    for (std::size_t index = 0; index < among; ++index) {
        std::atomic<State>& state = blocks_[index].state;
        State expected = State::kFree;
        if (state.load(std::memory_order_relaxed) != expected ||
            !state.compare_exchange_strong(expected, State::kTaken))
            continue;
        for (std::size_t used = used_; used <= index && !used_.compare_exchange_weak(used, index + 1);) continue;
        return &blocks_[index];
    }
    return nullptr;
}

void Inspector::end(InspectedBlock& block) {
    if (block.state.exchange(State::kDead) != State::kLive) return;  // its visitor frees it
    measure(block);
    block.state.store(State::kFree, std::memory_order_release);
}

/// The block may be freed meanwhile, so `work` must reach it through the kernel alone.
void Inspector::visit(InspectedBlock& block, const auto& work) {
    State expected = State::kLive;
    if (block.state.load(std::memory_order_relaxed) != expected ||
        !block.state.compare_exchange_strong(expected, State::kTaken))
        return;
    work();
    expected = State::kTaken;
    if (!block.state.compare_exchange_strong(expected, State::kLive)) block.state = State::kFree;
}

void Inspector::before_new_thread() {
    if (!follows_use_) return;
    look();
    ++threads_;
}

bool Inspector::on_tick(Nanoseconds now) {
    const bool has_faulted = has_threads() && os::faults_of_thread() != this_toucher.faults_at_last_look;
    if (has_faulted) look();
    inspect_some(now);
    return has_faulted;
}

void Inspector::look() {
    const TryLock lock(is_looking_);
    if (!lock || time_looking_ > 10 * kMillisecond + (os::now() - profile_.started()) / 100) return;
    const Stopwatch stopwatch(time_looking_);
    const std::uint64_t of_thread = os::faults_of_thread();
    const std::uint64_t of_process = os::faults_of_process();
    const auto all = static_cast<double>(of_process - faults_at_last_look_);
    const double own = std::min(static_cast<double>(of_thread - this_toucher.faults_at_last_look), all);
    // A bystander with a stray fault would take another thread's serial fill for a parallel one.
    const bool takes_part = own >= std::min({32.0, std::max(all / 8, 2.0), all});
    if (all == 0 || !takes_part) return;
    faults_at_last_look_ = of_process;
    this_toucher.faults_at_last_look = of_thread;
    if (this_toucher.group == 0) this_toucher.group = 2 + groups_given_++ % 7;

    SitePages* const grown = find_growth();
    double growth = 0;
    for (const SitePages* site = grown; site != nullptr; site = site->next_grown) growth += site->growth;
    // Others may have faulted elsewhere, as on their new stacks.
    const bool was_alone = own >= kNearlyAll * std::min(all, growth / static_cast<double>(os::page_size()));
    for (SitePages* site = grown; site != nullptr; site = site->next_grown) {
        if (was_alone) site->stored->touched_alone[this_toucher.group - 1] += site->growth;
        if (!was_alone) credit_together(*site, grown, growth);
    }
    for (SitePages* site = grown; site != nullptr; site = site->next_grown) site->growth = 0;
}

SitePages* Inspector::find_growth() {
    SitePages* grown = nullptr;
    for (InspectedBlock& block : in_use()) {
        visit(block, [&] {
            if (block.seen_share == 1) return;
            const double share = resident_share(block.range, kWindowsToLook);
            if (share <= block.seen_share) return;
            if (block.site->growth == 0) block.site->next_grown = std::exchange(grown, block.site);
            block.site->growth += (share - std::exchange(block.seen_share, share)) * bytes_of(block);
        });
    }
    return grown;
}

void Inspector::inspect_some(Nanoseconds now) {
    const TryLock lock(is_inspecting_);
    const Nanoseconds allowed = 2 * kMillisecond + (now - profile_.started()) / 200;
    if (!lock || now < next_round_ || time_inspecting_ > allowed) return;
    next_round_ = now + 10 * kMillisecond;
    const Stopwatch stopwatch(time_inspecting_);
    const std::span blocks = in_use();
    bool has_time = true;
    for (std::size_t left = blocks.size(); left > 0 && has_time; --left) {
        InspectedBlock& block = blocks[next_to_inspect_++ % blocks.size()];
        visit(block, [&] {
            if (now < block.inspected + std::max(10 * kMillisecond, (block.inspected - block.born) / 16)) return;
            measure(block);
            if (follows_use_) compare_contents(block);
            block.inspected = now;
            has_time = time_inspecting_ + stopwatch.so_far() < allowed;
        });
    }
}

void Inspector::compare_contents(InspectedBlock& block) {
    // To read a page that is not there would touch it.
    const Range whole = block.range.interior(kPart);
    std::array<Address, InspectedBlock::kParts> starts{};
    std::array<std::size_t, InspectedBlock::kParts> numbers{};
    std::size_t count = 0;
    for (std::size_t part = 0; part < starts.size(); ++part) {
        const std::uint64_t step = whole.size() / starts.size();
        const Address start = round_down(whole.begin + part * step + Hash().add(part).value() % step, kPart);
        const Address page = round_down(start, os::page_size());
        const bool is_there = block.touched_share == 1 || block.hashes[part] != 0 ||
                              os::touched_bytes({page, page + os::page_size()}) > 0;
        if (!is_there) continue;
        starts[count] = start;
        numbers[count++] = part;
    }
    if (count == 0 || !os::read_parts_at(std::span(starts).first(count), std::span(contents_).first(count * kPart)))
        return;

    if (block.unconfirmed_rewrite != 0) count_rewrite(*block.site, std::exchange(block.unconfirmed_rewrite, 0));
    for (std::size_t index = 0; index < count; ++index) {
        const std::string_view part(&contents_[index * kPart], kPart);
        const bool is_blank = part.find_first_not_of('\0') == std::string_view::npos;
        const auto hash = is_blank ? 0 : static_cast<std::uint32_t>(Hash().add(part).value() | 1);
        const std::uint32_t before = std::exchange(block.hashes[numbers[index]], hash);
        if (before != 0 && before != hash) block.unconfirmed_rewrite = block.inspected - profile_.started();
    }
}

void Inspector::finish() {
    for (InspectedBlock& block : in_use()) visit(block, [&] { measure(block); });
}

}  // namespace memplace::record
