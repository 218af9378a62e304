#include "interposer/features/migrate/history.h"

#include <algorithm>
#include <bitset>
#include <utility>

#include "interposer/support/metadata.h"
#include "policy/base/hash.h"

namespace memplace::migrate {
namespace {

constexpr std::size_t kVisitsKept = 1U << 17;
constexpr std::size_t kHashes = 1U << 15;
constexpr std::size_t kCandidates = 24;
constexpr unsigned kContext = 24;  ///< visits

/// Scores are likenesses, with these added.
constexpr double kForSamePhase = 0.5;
constexpr double kForEachOlder = -0.005;
constexpr double kNearlyAsGood = 0.25;

std::size_t hash_of(Range stretch) {
    return slot_of(stretch.begin, 24);
}

/// The stretches that a thread visited last. A set, since ticks meet the arrays of one box in any order.
class Context {
public:
    Context(const History& history, const Visit& visit) : history_(history) {
        const Visit* before = history.at(visit.before);
        for (unsigned back = 0; back < kContext + kContext / 3 && before != nullptr; ++back) {
            members_[hash_of(before->stretch) % members_.size()] = true;
            before = history.at(before->before);
        }
    }

    double likeness_to(const Visit& other) const {
        double shared = 0;
        const Visit* before = history_.at(other.before);
        for (unsigned weight = kContext; weight > 0 && before != nullptr; --weight) {
            if (members_[hash_of(before->stretch) % members_.size()]) shared += weight;
            before = history_.at(before->before);
        }
        return 2 * shared / (kContext * (kContext + 1));
    }

private:
    const History& history_;
    std::bitset<2048> members_;
};

}  // namespace

History::History()
    : visits_(metadata::create_array<Visit>(kVisitsKept)), latest_(metadata::create_array<VisitId>(kHashes)) {}

VisitId History::add(Range stretch, PhaseId phase, Nanoseconds time, VisitId before) {
    const VisitId id = ++last_;
    visits_[id % kVisitsKept] = {.stretch = stretch,
                                 .began = time,
                                 .last_seen = time,
                                 .before = before,
                                 .earlier = std::exchange(latest_[hash_of(stretch) % kHashes], id),
                                 .phase = phase};
    if (Visit* previous = at(before)) previous->after = id;
    return id;
}

Visit* History::at(VisitId id) const {
    return id == 0 || id + kVisitsKept <= last_ ? nullptr : &visits_[id % kVisitsKept];
}

Precedents History::precedents_of(VisitId id) const {
    struct Candidate {
        VisitId id;
        double likeness;
        double score;
    };
    const Visit& visit = *at(id);
    const Context context(*this, visit);
    Precedents precedents;
    std::array<Candidate, kCandidates> room{};
    std::size_t count = 0;
    for (VisitId other = visit.earlier; count < kCandidates && at(other) != nullptr; other = at(other)->earlier) {
        const Visit& earlier = *at(other);
        if (earlier.stretch.begin != visit.stretch.begin) continue;
        const double likeness = context.likeness_to(earlier);
        const bool same_phase = earlier.phase == visit.phase;
        precedents.is_repeat |= same_phase;
        room[count] = {other, likeness,
                       likeness + (same_phase ? kForSamePhase : 0) + kForEachOlder * static_cast<double>(count)};
        ++count;
    }
    const std::span candidates(room.data(), count);
    std::ranges::sort(candidates, std::greater(), &Candidate::score);
    for (const Candidate& candidate : candidates.first(std::min(count, precedents.visits.size()))) {
        if (candidate.score >= candidates[0].score - kNearlyAsGood)
            precedents.visits[precedents.count++] = candidate.id;
    }
    precedents.likeness = room[0].likeness;
    return precedents;
}

}  // namespace memplace::migrate
