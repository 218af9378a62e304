#include "interposer/features/follow/records.h"

#include <algorithm>
#include <bit>

#include "policy/base/hash.h"

namespace memplace::follow {
namespace {

constexpr std::size_t kTracksInSet = 4;

/// An object that grows or shrinks in place stays the same one.
bool is_same(const object::Object& left, const object::Object& right) {
    return left.range.begin == right.range.begin && left.site == right.site && left.rule == right.rule;
}

}  // namespace

std::span<Track> Records::set_of(const object::Object& object) {
    return tracks_.subspan(Hash().add(object.range.begin).value() % (kTracks / kTracksInSet) * kTracksInSet,
                           kTracksInSet);
}

Track* Records::find(const object::Object& object) {
    const std::span set = set_of(object);
    const auto found = std::ranges::find_if(set, [&](const Track& track) { return is_same(track.object, object); });
    return found == set.end() ? nullptr : &*found;
}

Track* Records::track_of(const object::Object& object, Nanoseconds now) {
    Track* track = find(object);
    if (track == nullptr) {
        Cohort* cohort = cohort_of(object);
        if (cohort == nullptr) return nullptr;
        const auto worth = [&](const Track& one) {
            return one.object.range.begin == object.range.begin ? 0 : std::uint64_t{one.seen} + 1;
        };
        track = &*std::ranges::min_element(set_of(object), {}, worth);
        *track = {.cohort = cohort, .born = now, .churn_at = now};
    }
    track->object = object;
    track->seen = now;
    return track;
}

Cohort* Records::cohort_of(const object::Object& object) {
    const bool has_site = object.site != nullptr && object.site->id != SiteId{};
    const auto size_class =
        has_site ? 0 : static_cast<std::uint64_t>(std::bit_width(std::uint64_t{object.range.size()}));
    const std::uint64_t key = Hash()
                                  .add(has_site ? static_cast<std::uint64_t>(object.site->id) : size_class)
                                  .add(static_cast<std::uint64_t>(object.source))
                                  .add(*object.rule)
                                  .value();
    for (std::size_t slot = key % cohort_slots_.size();; slot = (slot + 1) % cohort_slots_.size()) {
        Cohort*& cohort = cohort_slots_[slot];
        if (cohort == nullptr && cohort_count_ < kCohorts) {
            cohort = &cohorts_[cohort_count_++];
            *cohort = {.key = key, .rule = *object.rule};
        }
        if (cohort == nullptr || cohort->key == key) return cohort;
    }
}

}  // namespace memplace::follow
