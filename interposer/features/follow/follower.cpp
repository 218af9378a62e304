#include "interposer/features/follow/follower.h"

#include <algorithm>

#include "interposer/os/affinity.h"
#include "interposer/os/clock.h"
#include "interposer/os/memory.h"
#include "interposer/os/page_moves.h"
#include "interposer/support/helper_threads.h"
#include "policy/base/hash.h"

namespace memplace::follow {
namespace {

/// The helper rests this many times as long as it has thought.
constexpr unsigned kRestAfterThought = 20;
constexpr Nanoseconds kLongestRest = 2 * kSecond;
/// Then it turns to the other objects, and to new samples.
constexpr Nanoseconds kLongestMove = 250 * kMillisecond;

/// The part of a thread's time on a remote page that it would save on a local one.
constexpr double kRemotePenalty = 0.4;
constexpr double kMostLostTime = 10e9;
constexpr Nanoseconds kChurnHalfLife = 30 * kSecond;

/// What the program has bound itself stays as it is.
bool has_programs_policy(const object::Object& object, const plan::Placement& placement) {
    const plan::Binding binding = os::policy_at(object.range.begin + object.range.size() / 2).binding;
    return !placement.is_bound() && binding != plan::Binding::kNone && binding != plan::Binding::kLocal;
}

}  // namespace

Follower::Follower(const features::Context& context, const object::Index& objects)
    : context_(context),
      observer_(context.plan, objects),
      scratch_{metadata::create_array<Sample>(SampleStore::kCapacity),
               metadata::create_array<std::uint64_t>(SampleStore::kCapacity),
               metadata::create_array<Group>(SampleStore::kCapacity),
               metadata::create_array<Layout::Part>(SampleStore::kCapacity)},
      mover_(context.plan) {}

bool Follower::is_usable() const {
    return observer_.is_usable() && store_.is_usable() && records_.is_usable() && !scratch_.folded.empty() &&
           !scratch_.switches.empty() && !scratch_.states.empty() && !scratch_.parts.empty();
}

bool Follower::start() {
    const auto body = [](void* follower) -> void* {
        job::this_thread.busy = true;
        static_cast<Follower*>(follower)->run();
        return nullptr;
    };
    return is_started_.exchange(true) || helper_threads::start(body, this);
}

void Follower::run() {
    attention_ = AttentionSpan(os::now(), least_samples_);
    for (Nanoseconds next_survey = 0; refusal_ == 0 && !helper_threads::must_end();) {
        observer_.attend(attention_.attention());
        if (!has_more_to_move_) os::sleep(attention_.round_interval());
        take_samples();
        const Nanoseconds now = os::now();
        if (expects_change_.exchange(false)) attention_.note_change(now);
        if (const Nanoseconds since = attention_.review(now); since != 0) store_.forget_before(since);
        if (now < next_survey && !store_.is_crowded()) continue;

        moving_time_ = 0;
        has_more_to_move_ = false;
        const Nanoseconds cpu_time = os::read_clock(CLOCK_THREAD_CPUTIME_ID);
        survey(store_.update(now));
        const Nanoseconds used = os::read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_time;
        const Nanoseconds thought = used - std::min(used, moving_time_);
        next_survey = has_more_to_move_ ? now : os::now() + std::min(kRestAfterThought * thought, kLongestRest);
    }
    observer_.stop();
    for (std::size_t rule = 0; rule < context_.plan.rules.size() && refusal_ != 0; ++rule) {
        if (context_.plan.rules[rule].placement.follows && context_.arenas[rule] != nullptr)
            context_.reporter.note_trouble(rule, arena::Trouble::kMovesRefused, refusal_);
    }
}

void Follower::take_samples() {
    constexpr std::size_t kBatch = 256;
    std::array<Sample, kBatch> samples;
    std::array<Address, kBatch> pages;
    std::array<int, kBatch> nodes;
    const int cpus_before = CPU_COUNT(&cpus_);
    for (std::size_t count = kBatch; count == kBatch && refusal_ == 0 && !store_.is_crowded();) {
        for (count = 0; count < kBatch && observer_.take(samples[count]); ++count) pages[count] = samples[count].page();
        if (count > 0) refusal_ = os::locate_pages({pages.data(), count}, nodes);
        for (std::size_t index = 0; index < count && refusal_ == 0; ++index) take_in(samples[index], nodes[index]);
    }
    // It may have inherited the one CPU to which an OpenMP runtime binds the main thread.
    if (CPU_COUNT(&cpus_) != cpus_before) os::run_on(cpus_);
}

void Follower::take_in(Sample& sample, int node) {
    const std::optional<object::Object> object = observer_.followed_at(sample.address);
    Track* track = object ? records_.track_of(*object, sample.time) : nullptr;
    if (track == nullptr) return;
    CPU_SET(sample.cpu, &cpus_);
    const auto present = static_cast<Node>(node);
    sample.is_remote = node >= 0 && context_.plan.following.home_of(present, sample.group) != present;
    const bool counts = store_.add(sample, attention_.attention().tick);
    const bool wants_more = node >= 0 && is_left_to_us(*track->cohort) && supervisor_->see(*track, sample, present);
    attention_.see(wants_more || (counts && sample.is_remote && !track->is_shared && !track->is_copied));
    if (!counts || node < 0) return;
    const bool is_steered = track->is_copied && counts_as_steered(sample, *object->rule);
    figures_of(*object->rule).count(sample.is_remote && !is_steered, sample.time);
    if (track->is_copied) return;

    ++track->new_samples;
    if (!sample.is_remote) return;
    ++track->new_remote_samples;
    // Each time that the object has been moved as a whole, the next move takes twice the evidence.
    const auto doublings = static_cast<unsigned>(std::min(track->churn, 20.0));
    track->lost_time = std::min(track->lost_time + kRemotePenalty * sample.weight / (1U << doublings), kMostLostTime);
}

void Follower::for_each_track(std::span<const Sample> samples, Callback<Track&, std::span<const Sample>> each) {
    for (auto first = samples.begin(); first != samples.end() && refusal_ == 0;) {
        const std::optional<object::Object> object = observer_.followed_at(first->address);
        const Address limit = object ? object->range.end : first->address + 1;
        const auto end = std::ranges::lower_bound(first, samples.end(), limit, {}, &Sample::address);
        if (Track* track = object ? records_.find(*object) : nullptr) {
            track->object = *object;
            const std::span own(std::exchange(first, end), end);
            // Samples of an earlier object at these addresses must fade first.
            const auto is_stale = [&](const Sample& sample) { return sample.time + kSecond < track->born; };
            if (4 * static_cast<std::size_t>(std::ranges::count_if(own, is_stale)) <= own.size()) each(*track, own);
        }
        first = end;
    }
}

void Follower::survey(std::span<const Sample> samples) {
    for (Cohort& cohort : records_.cohorts()) cohort.tally = {};
    for_each_track(samples, [&](Track& track, std::span<const Sample> own) {
        Tally& tally = track.cohort->tally;
        tally.bytes += track.object.range.size();
        tally.samples += static_cast<std::uint32_t>(own.size());
        tally.meetings += Meetings::among(own);
        for (const Sample& sample : own) tally.groups |= std::uint64_t{1} << sample.group;
        if (is_left_to_us(*track.cohort)) supervisor_->examine(track, own);
    });
    if (supervisor_ != nullptr && supervisor_->decide(os::now())) {
        attention_.note_change(os::now());
        has_more_to_move_ = true;
    }
    mover_.begin_round();
    for_each_track(samples, [&](Track& track, std::span<const Sample> own) {
        if (is_left_to_us(*track.cohort)) supervisor_->enact(track);
        if (is_due(track, own.size())) place(track, own);
    });
}

/// Working out a layout takes time, so it waits for an eighth more evidence, of which more than a trace is remote.
bool Follower::is_due(Track& track, std::size_t samples) {
    if (track.cohort->is_left || track.is_copied) return false;
    if (track.resume_at != 0) return true;
    if (track.new_samples * (track.is_shared ? 2 : 8) < samples) return false;
    const auto all = static_cast<float>(std::max(std::exchange(track.new_samples, 0), 1U));
    track.remote_share = static_cast<float>(std::exchange(track.new_remote_samples, 0)) / all;
    return track.remote_share > 0.02F;
}

/// Moves may take as long as the object's remote pages have cost so far, since they are likely to cost as much again.
/// A rule that asks for `follow` gets the first move for nothing.
Nanoseconds Follower::time_for_moves(Track& track) const {
    for (; os::now() - track.churn_at >= kChurnHalfLife; track.churn_at += kChurnHalfLife) track.churn /= 2;
    if (track.churn < 1 && !is_left_to_us(*track.cohort))
        track.lost_time = std::max<double>(track.lost_time, kLongestMove);
    return std::min<Nanoseconds>(static_cast<std::uint64_t>(std::max(track.lost_time, 0.0)), kLongestMove);
}

void Follower::place(Track& track, std::span<const Sample> samples) {
    const Cohort& cohort = *track.cohort;
    const Range range = track.object.range;
    const Nanoseconds most_time = time_for_moves(track);
    if (most_time == 0 || has_programs_policy(track.object, context_.plan.rules[cohort.rule].placement)) return;
    Layout layout = Layout::of(range, samples, cohort.tally.meetings, scratch_);
    layout.guess_boundaries(track.remote_share);
    track.is_shared = layout.shared_share() > 0.5;
    const Mover::Outcome outcome =
        mover_.carry_out({track.object, layout, cohort.tally.groups, track.resume_at, most_time});

    refusal_ = outcome.error;
    moving_time_ += outcome.time;
    track.resume_at = outcome.stopped_at;
    track.lost_time -= static_cast<double>(outcome.time);
    // Pages that will not move count fourfold, so that they are soon left in peace.
    track.churn += static_cast<double>(outcome.moved + 4 * outcome.refused) / static_cast<double>(range.size());
    has_more_to_move_ |= outcome.stopped_at != 0 && time_for_moves(track) > 0;
    if (outcome.moved > range.size() / 256) attention_.note_change(os::now());
    figures_of(cohort.rule).moved += outcome.moved;
    figures_of(cohort.rule).refused += outcome.refused;
}

bool Follower::is_left_to_us(const Cohort& cohort) const {
    return supervisor_ != nullptr && context_.plan.rules[cohort.rule].placement.decides;
}

/// A sample has the original's address whichever copy was read. So as many count as steering's own samples have shown.
bool Follower::counts_as_steered(const Sample& sample, std::size_t rule) const {
    const replica::Figures& replicas = context_.job.summarised().entry(rule).replicas;
    return Hash().add(sample.address).add(sample.time).value() % (replicas.reads + 1) < replicas.steered_reads;
}

job::FollowFigures& Follower::figures_of(std::size_t rule) const {
    return context_.job.summarised().entry(rule).following;
}

}  // namespace memplace::follow
