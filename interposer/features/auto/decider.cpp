#include "interposer/features/auto/decider.h"

#include <algorithm>
#include <bit>

#include "interposer/features/replica/requests.h"
#include "interposer/os/clock.h"
#include "interposer/os/room.h"

namespace memplace::automatic {
namespace {

using follow::Cohort;
using follow::Records;
using follow::Sample;
using follow::Track;
using model::Need;
using model::Reason;

/// So little stays in the caches of its users.
constexpr Bytes kLargestCached = kMiB;
constexpr Bytes kLeastWorthSharingWithRanks = 8 * kMiB;
/// With fewer, large parts of a partition can look like sharing.
constexpr double kSamplesBeforeCopies = 96;
/// Until one has been timed, a copy is taken to cost this many nanoseconds for each byte.
constexpr double kUsualCopyTime = 0.3;
/// The share of the time spent on a table that copies save.
constexpr double kGainFromCopies = 0.2;
/// Copies of an object are given up if less than half of it is sealed, and no more has been for this long.
constexpr Nanoseconds kLongestStall = 60 * kSecond;
constexpr double kLongestFill = 5e9;
constexpr Nanoseconds kBetweenReviews = 200 * kMillisecond;

unsigned percent(double part, double whole) {
    return static_cast<unsigned>(100 * part / std::max(whole, 1.0));
}

}  // namespace

Decider::Decider(const features::Context& context, follow::Follower& follower, Journal& journal, unsigned ranks)
    : context_(context),
      follower_(follower),
      journal_(journal),
      ranks_(ranks),
      sites_(metadata::create_array<SiteRecord>(Records::kCohorts)),
      objects_(metadata::create_array<ObjectRecord>(Records::kTracks)),
      balances_(metadata::create_array<TierBalance*>(context.plan.rules.size())),
      copied_(metadata::create_array<Track*>(Records::kTracks)) {}

bool Decider::is_usable() const {
    return !sites_.empty() && !objects_.empty() && !balances_.empty() && !copied_.empty() && later_blocks_.is_usable();
}

Decider::SiteRecord& Decider::record_of(const Cohort& cohort) {
    return sites_[follower_.records().number_of(cohort)];
}

Decider::ObjectRecord& Decider::record_of(const Track& track) {
    ObjectRecord& record = objects_[follower_.records().number_of(track)];
    if (record.born != track.born) record = {.born = track.born, .is_listed = record.is_listed};
    return record;
}

bool Decider::see(const Track& track, const Sample& sample, Node node) {
    SiteRecord& site = record_of(*track.cohort);
    site.example = track.object;
    site.time_in_use += sample.weight;
    TierBalance* balance = balances_[track.cohort->rule];
    if (balance == nullptr || !track.object.lies_in_arena()) return site.is_unsettled;
    const bool is_slow = balance->see(sample, node);
    if (balance->is_short()) (is_slow ? site.slow_samples : site.fast_samples) += 1;
    return is_slow || site.is_unsettled;
}

void Decider::examine(Track& track, std::span<const Sample> samples) {
    Findings& findings = record_of(*track.cohort).findings;
    findings.remote += static_cast<double>(std::ranges::count_if(samples, &Sample::is_remote));
    findings.irregular += static_cast<double>(std::ranges::count_if(samples, &Sample::is_irregular));
    findings.unsteerable += static_cast<double>(std::ranges::count_if(samples, &Sample::is_unsteerable));
    // The watch begins only now, so that it does not take the fill for a rewrite.
    if (ranks_ == 1 && !record_of(*track.cohort).spans_groups) return;
    const Nanoseconds now = os::now();
    WriteWatch& writes = record_of(track).writes;
    writes.look(samples, now);
    if (writes.is_written(now)) findings.written += static_cast<double>(samples.size());
    if (writes.is_quiet(now)) findings.quiet += static_cast<double>(samples.size());
}

/// Here the threads of one group count as one, since only sharing between groups matters.
model::Evidence Decider::evidence_on(const Cohort& cohort, const SiteRecord& site) const {
    const follow::Tally& tally = cohort.tally;
    const double samples = std::max<double>(tally.samples, 1);
    const double remote_share = site.findings.remote / samples;
    const auto groups = static_cast<unsigned>(std::popcount(tally.groups));
    const follow::Meetings& met = tally.meetings;
    // Neighbouring samples stand for parts of whatever size the samples can resolve.
    model::Revisits neighbours{static_cast<double>(met.neighbours), static_cast<double>(met.across_groups)};
    // Samples seldom meet in a site's many small tables. Beside tables that are shared, those are taken to be so too.
    if (copied_count_ > 0 && !model::shared_share(neighbours, groups)) neighbours = {samples, samples};
    return {
        .bytes = static_cast<double>(tally.bytes),
        // Replication compares the pages. Where they differ, the one copy only takes the place of the original.
        .equal_share =
            groups == 1 && tally.bytes >= kLeastWorthSharingWithRanks && 2 * site.findings.quiet > samples ? 1.0 : 0.0,
        .is_written = 4 * site.findings.written > samples,
        .first_touch = site.has_lain_badly ? model::FirstTouch::kByAnother : model::FirstTouch::kUnknown,
        .samples = static_cast<double>(tally.samples),
        .threads = groups,
        .spans_nodes = groups > 1 || site.has_lain_badly || remote_share > 0.5,
        .revisits = {neighbours,
                     neighbours,
                     {static_cast<double>(met.on_page), static_cast<double>(met.across_groups_on_page)}},
        .scattered_share = site.findings.irregular / samples,
        .cached_share = tally.bytes <= kLargestCached ? 1.0 : 0.0,
        .unsteerable_share = site.findings.unsteerable / samples,
        .remote_share = remote_share};
}

/// Of the tightest node, and of the cgroup with a copy for each further group.
Bytes Decider::room_for_copy(Nanoseconds now) {
    if (now < room_read_at_ + kBetweenReviews) return room_;
    room_read_at_ = now;
    room_ = 0;
    os::run_with_own_descriptors([&] {
        const plan::Following& following = context_.plan.following;
        room_ = os::room_in_cgroup() / (std::max<std::size_t>(following.homes.size(), 2) - 1);
        for (const auto& homes : following.homes) room_ = std::min(room_, os::room_on_node(homes[0]));
    });
    return room_;
}

bool Decider::choose_placing(Cohort& cohort, SiteRecord& site, Nanoseconds now) {
    const Choice before = site.placing.choice();
    const model::Evidence evidence = evidence_on(cohort, site);
    const auto nodes = static_cast<unsigned>(context_.plan.following.homes.size());
    const char* obstacle = context_.plan.rules[cohort.rule].replication.homes.empty()
                               ? "copies would escape the accounts of the tiers"
                               : replica::why_not(site.example);
    model::Host host{
        .nodes = nodes, .ranks = ranks_, .room_for_copy = evidence.bytes, .may_replicate = obstacle == nullptr};
    model::Verdict verdict = model::decide(evidence, host);
    if (verdict.need == Need::kCopyForEachNode && before != Choice::kReplicate) {
        // Copies may take half of the room. Replication itself has them make way if the program needs the rest.
        host.room_for_copy = static_cast<double>(room_for_copy(now)) / 2;
        verdict = model::decide(evidence, host);
    }
    site.is_unsettled = site.spans_groups && evidence.cached_share == 0 &&
                        (before == Choice::kNone || (before == Choice::kReplicate && evidence.is_written));
    // Samples of an object that is out of use fade, which says nothing new about it.
    if (verdict.reason == Reason::kTooFewSamples || verdict.reason == Reason::kCached) return false;
    // Following suits any sharing, so it is a fair start. But not knowing is no reason to give a choice up.
    if (verdict.reason == Reason::kSharingUnknown && (before > Choice::kLeave || verdict.need != Need::kFollow))
        return false;
    const Choice favoured = model::is_replication(verdict.need) ? Choice::kReplicate
                            : verdict.need == Need::kInterleave ? Choice::kInterleave
                            : verdict.need == Need::kFollow     ? Choice::kFollow
                                                                : Choice::kLeave;
    // Copies serve parts that are mostly one node's better than following does, so only a strict partition ends them.
    const follow::Meetings& met = cohort.tally.meetings;
    const bool is_strictly_partitioned =
        met.neighbours >= kSamplesBeforeCopies && 32 * met.across_groups <= met.neighbours;
    const bool shows_parts = favoured == Choice::kFollow || favoured == Choice::kLeave;
    if (before == Choice::kReplicate && shows_parts && !is_strictly_partitioned) return false;
    if (favoured == Choice::kReplicate && before != Choice::kReplicate) {
        site.is_unsettled = true;
        const double cost = replica::time_to_copy_byte().value_or(kUsualCopyTime) * evidence.bytes * evidence.threads;
        if ((evidence.samples < kSamplesBeforeCopies && copied_count_ == 0) ||
            2 * site.findings.quiet < evidence.samples || kGainFromCopies * site.time_in_use < cost)
            return false;
    }
    // A serial stretch says little of what threads will need, and is no reason to give up what they have needed.
    const bool is_serial = favoured == Choice::kLeave && evidence.threads == 1;
    if (is_serial && (before != Choice::kNone || site.time_in_use < kLongestFill || balances_[cohort.rule] != nullptr))
        return false;
    if (!site.placing.consider(favoured, now)) return false;

    site.has_lain_badly |= favoured == Choice::kFollow || favoured == Choice::kInterleave;
    Text<191> why;
    why << (verdict.need == Need::kCopyForAllRanks       ? "it is not written, and other ranks may have the same"
            : verdict.reason == Reason::kFilledByAnother ? "each node's threads use parts of their own"
            : verdict.reason == Reason::kUnseenWriter    ? "threads share it, and it cannot be copied: "
                                                         : model::describe(verdict.reason));
    if (verdict.reason == Reason::kUnseenWriter) why << obstacle;
    why << " (" << cohort.tally.samples << (cohort.tally.samples == 1 ? " sample from " : " samples from ")
        << evidence.threads << (evidence.threads == 1 ? " node, " : " nodes, ")
        << percent(site.findings.remote, evidence.samples) << "% remote)";
    journal_.record(site.example, cohort.tally.bytes, model::place_for(verdict.need), why.view());
    return favoured != Choice::kLeave;
}

/// Units of addresses change tiers, and not sites. This only tells the user what has come of that for a site.
void Decider::note_tier(const Cohort& cohort, SiteRecord& site, Nanoseconds now) {
    constexpr double kSamplesInVerdict = 96;
    const double samples = site.fast_samples + site.slow_samples;
    if (samples < kSamplesInVerdict || cohort.tally.bytes <= kLargestCached) return;
    const unsigned served = percent(std::exchange(site.fast_samples, 0), samples);
    site.slow_samples = 0;
    const Tier tier = served >= 60 ? Tier::kFast : served <= 20 ? Tier::kSlow : site.tier.choice();
    const Tier before = site.tier.choice();
    if ((tier == Tier::kSlow && before == Tier::kNone) || !site.tier.consider(tier, now)) return;
    const bool has_hbm = balances_[cohort.rule]->tiers().is_into_hbm();
    const std::string_view place = tier == Tier::kFast ? (has_hbm ? "hbm" : "dram") : (has_hbm ? "dram" : "pm");
    Text<191> why;
    why << (tier == Tier::kFast ? "it is among the data that would cost most in the slow tier"
                                : "other data is hotter now");
    why << " (the fast tier serves " << served << "% of its last " << static_cast<unsigned>(samples) << " samples)";
    journal_.record(site.example, cohort.tally.bytes, place, why.view());
}

bool Decider::decide(Nanoseconds now) {
    bool has_changed = false;
    for (Cohort& cohort : follower_.records().cohorts()) {
        if (!context_.plan.rules[cohort.rule].placement.decides) continue;
        SiteRecord& site = record_of(cohort);
        site.spans_groups |= std::popcount(cohort.tally.groups) > 1;
        if (cohort.tally.samples > 0) has_changed |= choose_placing(cohort, site, now);
        note_tier(cohort, site, now);
        // Of a site that is replicated, the objects that are written are still followed.
        cohort.is_left = site.placing.choice() <= Choice::kLeave;
        site.findings = {};
    }
    review_copies(now);
    for (TierBalance* balance : balances_) has_changed |= balance != nullptr && balance->tend(os::now());
    return has_changed;
}

void Decider::enact(Track& track) {
    const bool is_replicated = record_of(*track.cohort).placing.choice() == Choice::kReplicate;
    if (const site::Site* site = track.object.site; site != nullptr && site->is_replicated != is_replicated)
        site->is_replicated = is_replicated;
    if (track.is_copied || !is_replicated) return;
    const Nanoseconds now = os::now();
    ObjectRecord& record = record_of(track);
    if (record.writes.is_written(now) || record.writes.is_distrusted(now)) return;
    track.is_copied = replica::request(track.object);
    if (!track.is_copied) return record.writes.distrust(now);
    record.sealed = 0;
    record.has_met_neighbours = false;
    record.sealed_more_at = now;
    if (!std::exchange(record.is_listed, true)) copied_[copied_count_++] = &track;
}

bool Decider::should_keep_copies(const Track& track, Nanoseconds now) {
    ObjectRecord& record = record_of(track);
    const Bytes sealed = replica::sealed_bytes_of(track.object);
    if (sealed > record.sealed || 2 * sealed >= track.object.range.size()) record.sealed_more_at = now;
    record.sealed = std::max(record.sealed, sealed);
    // A request ends with a neighbour in its chunk, or with a block that this one has replaced.
    if (sealed < track.object.range.size()) replica::request(track.object);
    // The objects of a site are sealed one after the other.
    SiteRecord& site = record_of(*track.cohort);
    if (record.sealed_more_at == now && sealed < track.object.range.size()) site.sealed_more_at = now;
    const bool has_stalled = now - std::max(record.sealed_more_at, site.sealed_more_at) > kLongestStall;
    // A new block may be written only because it is being filled, and no later sample may come to ask for it again.
    const bool is_rewritten = record.writes.is_written(now) && static_cast<double>(now - track.born) > kLongestFill;
    if (!has_stalled && !is_rewritten) return site.placing.choice() == Choice::kReplicate;
    record.writes.distrust(now);
    return false;
}

/// A load is steered only if all the tables that it reads have copies, and samples have met just some of them.
void Decider::request_neighbours(Nanoseconds now) {
    constexpr Bytes kReach = 32 * kMiB;
    Bytes room = room_for_copy(now) / 2;
    for (std::size_t index = 0; index < copied_count_; ++index) {  // the list grows meanwhile
        const object::Object known = copied_[index]->object;
        if (known.source != object::Source::kHeap || known.site == nullptr || known.entry == nullptr ||
            std::exchange(record_of(*copied_[index]).has_met_neighbours, true))
            continue;
        const Range around{known.range.begin - kReach, known.range.end + kReach};
        object::Index::of_process()->for_each(object::Level::kPages, around, [&](const object::Object& other) {
            if (other.site == nullptr || other.site->id != known.site->id || other.rule != known.rule) return;
            Track* track = follower_.records().track_of(other, now);
            if (track == nullptr || track->is_copied || other.range.size() > room) return;
            room -= other.range.size();
            enact(*track);
        });
    }
}

void Decider::request_later_blocks(Nanoseconds now) {
    Bytes taken = 0;
    for (Address block = 0; later_blocks_.pop(block);) {
        const std::optional<object::Object> object = follower_.observer().followed_at(block);
        if (!object || taken + object->range.size() > room_for_copy(now) / 2) continue;
        taken += object->range.size();
        if (Track* track = follower_.records().track_of(*object, now)) enact(*track);
    }
}

void Decider::review_copies(Nanoseconds now) {
    request_later_blocks(now);
    if (copied_count_ == 0 || now - reviewed_at_ < kBetweenReviews) return;
    reviewed_at_ = now;
    request_neighbours(now);
    now = os::now();  // no earlier than any of those requests
    const auto is_dropped = [&](Track* track) {
        const std::optional<object::Object> present = follower_.observer().followed_at(track->object.range.begin);
        const bool exists = track->is_copied && present && follower_.records().find(*present) == track;
        if (exists && should_keep_copies(*track, now)) return false;
        if (exists) replica::withdraw(*present);
        track->is_copied = record_of(*track).is_listed = false;
        return true;
    };
    copied_count_ -= std::ranges::remove_if(copied_.first(copied_count_), is_dropped).size();
}

}  // namespace memplace::automatic
