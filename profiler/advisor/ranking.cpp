#include "profiler/advisor/ranking.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "profiler/advisor/candidates.h"

namespace memplace::advisor {
namespace {

using analysis::Model;
using analysis::Site;

/// An object with less of the heap than this, and less of the stalls, is left to the rest.
constexpr double kLeastShare = 0.005;
/// A site with this much of the heap is worth a decision of its own.
constexpr double kLargeShare = 0.08;
constexpr std::size_t kMostObjects = 24;
/// The paper pins metadata first. That costs others little while it is no more of the heap than this.
constexpr double kMostMetadata = 0.02;
constexpr double kWorthOfMetadata = HUGE_VAL;

class Ranker {
public:
    Ranker(const Model& model, const Needs& needs) : model_(model), needs_(needs) {
        for (const Site& site : model.sites) all_stalls_ += site.access.stalls.total();
    }

    Object object_of(Object::Kind kind, const Sites& sites) const {
        const bool recurs = kind == Object::Kind::kTemporaries;
        Object object{.kind = kind, .sites = sites, .need = recurs ? Need::kPool : Need::kNothing};
        const analysis::Totals totals = model_.sum(sites);
        double peak = 0;
        for (const Site* site : sites) peak += site->later_peak_bytes;
        peak = std::min(peak, totals.peak_bytes);
        object.bytes = peak * model_.host_peak_bytes / std::max(model_.totals.peak_bytes, 1.0);
        for (const Site* site : sites) object.stalls += site->access.stalls.total();
        // Without samples, each block is taken to be written once, and every object to be used as much as any other.
        const double cost = all_stalls_ > 0 ? needs_.verdict(sites, recurs).slow_tier_cost : recurs ? totals.bytes : 1;
        double untouched = 0;  // a budget is charged with that too
        for (const Site* site : sites) untouched += site->untouched_bytes;
        object.worth = cost / std::max(peak + untouched, 1.0);
        const bool passes =
            all_stalls_ > 0 && std::ranges::all_of(sites, [](const Site* site) { return is_passing(*site); });
        object.importance = std::max(passes ? 0 : object.bytes / std::max(model_.host_peak_bytes, 1.0),
                                     all_stalls_ > 0 ? object.stalls / all_stalls_ : 0);
        object.bytes += untouched * model_.host_peak_bytes / std::max(model_.totals.peak_bytes, 1.0);
        return object;
    }

    bool is_large(const Object& object) const { return object.bytes >= kLargeShare * model_.host_peak_bytes; }

    /// One function may allocate both a hot array and a cold one. A site starts another object if it is worth much less
    /// than the worthiest in this one, by more than chance explains. The larger it is, the less it needs to differ.
    void add_by_worth(const Sites& sites, Need need, std::vector<Object>& objects) const {
        std::vector<Object> singles;
        for (const Site* site : sites) singles.push_back(object_of(Object::Kind::kLongLived, {site}));
        std::ranges::stable_sort(singles, std::greater(), &Object::worth);
        Sites part;
        const auto close_part = [&] {
            std::ranges::stable_sort(part, std::greater(), [](const Site* site) { return site->totals.peak_bytes; });
            objects.emplace_back(object_of(Object::Kind::kLongLived, std::exchange(part, {}))).need = need;
        };
        const Object* leader = nullptr;
        for (const Object& single : singles) {
            if (all_stalls_ > 0 && single.importance >= kLeastShare) {
                const double expected =
                    leader == nullptr ? 0 : leader->stalls * single.bytes / std::max(leader->bytes, 1.0);
                const bool differs = leader != nullptr &&
                                     single.worth < leader->worth / (is_large(single) || is_large(*leader) ? 1.5 : 8) &&
                                     std::abs(expected - single.stalls) > 2 * std::sqrt(expected);
                if (differs) close_part();
                if (differs || leader == nullptr) leader = &single;
            }
            part.push_back(single.sites[0]);
        }
        if (!part.empty()) close_part();
    }

    /// Temporaries come in three grades, by their worth against the heap's mean. Samples understate them: a bulk copy
    /// is one instruction, and they take turns in the pages of one pool. So no grade is worth less than all together.
    void add_pooled(const Sites& temporaries, std::vector<Object>& objects) const {
        double mean = 0;
        for (const Site& site : model_.sites)
            mean += needs_.verdict({&site}, false).slow_tier_cost / std::max(model_.totals.peak_bytes, 1.0);
        std::array<Sites, 3> grades;
        for (const Site* site : temporaries) {
            const double worth = object_of(Object::Kind::kTemporaries, {site}).worth;
            grades[worth >= 3 * mean ? 0 : worth >= mean ? 1 : 2].push_back(site);
        }
        for (const Sites& grade : grades) {
            if (grade.empty()) continue;
            Object& object = objects.emplace_back(object_of(Object::Kind::kTemporaries, grade));
            object.worth = std::max(object.worth, object_of(Object::Kind::kTemporaries, temporaries).worth);
        }
    }

private:
    const Model& model_;
    const Needs& needs_;
    double all_stalls_ = 0;
};

/// Temporaries need not peak together, so their peaks may add up to more than the `most` that they have ever had.
void shrink_temporaries(double most, std::vector<Object>& objects) {
    double sum = 0;
    for (const Object& object : objects) sum += object.kind == Object::Kind::kTemporaries ? object.bytes : 0;
    for (Object& object : objects) {
        if (object.kind != Object::Kind::kTemporaries || most == 0 || sum <= most) continue;
        object.bytes *= most / sum;
        object.worth *= sum / most;
    }
}

/// Two profiles of one program may differ by a third in an object's worth. Where that is all that puts a far larger
/// object first, the smaller one goes before it: little is lost, and the advice is the same each time.
void settle_near_ties(std::vector<Object>& objects) {
    for (auto object = objects.begin(); object != objects.end(); ++object) {
        const auto larger = std::find_if(objects.begin(), object, [&](const Object& earlier) {
            return earlier.bytes >= 4 * object->bytes && earlier.worth <= 1.5 * object->worth;
        });
        std::rotate(larger, object, object + 1);
    }
}

}  // namespace

void Object::take_in(const Object& other) {
    sites.insert(sites.end(), other.sites.begin(), other.sites.end());
    bytes += other.bytes;
    stalls += other.stalls;
    importance += other.importance;
}

std::vector<Object> rank_objects(const Model& model, const Needs& needs) {
    const Ranker ranker(model, needs);
    const Bytes least_size = least_affordable_size(model);
    std::vector<Object> objects;
    Sites small;
    Sites pooled;
    Sites rest;
    for (analysis::Group& group : analysis::groups_of(model)) {
        for (const Site* site : std::exchange(group.sites, {})) {
            if (site->totals.largest < least_size) {
                small.push_back(site);
            } else if (ends_with_start_up(*site)) {
                rest.push_back(site);
            } else if (!is_recurring_temporary(*site)) {
                group.sites.push_back(site);
            } else if (const Object alone = ranker.object_of(Object::Kind::kTemporaries, {site});
                       ranker.is_large(alone)) {
                objects.push_back(alone);
            } else {
                pooled.push_back(site);
            }
        }
        for (const Candidate& part : split_by_need(model, needs, group)) {
            const bool has_place = !group.short_lived && is_worth_a_rule(model, part.sites, part.need);
            ranker.add_by_worth(part.sites, has_place ? part.need : Need::kNothing, objects);
        }
    }
    ranker.add_pooled(pooled, objects);
    shrink_temporaries(model.sizes.short_lived.peak * model.host_peak_bytes / std::max(model.totals.peak_bytes, 1.0),
                       objects);

    std::ranges::stable_sort(objects, std::greater(), &Object::importance);
    while (!objects.empty() && (objects.size() > kMostObjects || objects.back().importance < kLeastShare)) {
        rest.insert(rest.end(), objects.back().sites.begin(), objects.back().sites.end());
        objects.pop_back();
    }
    if (!small.empty()) {
        Object& metadata = objects.emplace_back(ranker.object_of(Object::Kind::kSmallBlocks, small));
        if (metadata.bytes <= kMostMetadata * model.host_peak_bytes) metadata.worth = kWorthOfMetadata;
    }
    std::ranges::stable_sort(objects, std::greater(), &Object::worth);
    if (model.has_access) settle_near_ties(objects);

    double listed = 0;
    for (const Object& object : objects) listed += object.bytes;
    Object& last = objects.emplace_back(ranker.object_of(Object::Kind::kRest, rest));
    last.bytes = std::clamp(model.host_peak_bytes - listed, 0.0, last.bytes);
    return objects;
}

void put_temporaries_first(std::vector<Object>& ranked) {
    std::ranges::stable_partition(ranked, [](const Object& object) {
        return object.worth == kWorthOfMetadata || object.kind == Object::Kind::kTemporaries;
    });
}

double stalls_of(std::span<const Object> objects) {
    double stalls = 0;
    for (const Object& object : objects) stalls += object.stalls;
    return stalls;
}

double share_served(std::span<const Object> objects, double budget) {
    double served = 0;
    for (const Object& object : objects) {
        if (budget > 0) served += object.stalls * (budget >= object.bytes ? 1 : budget / object.bytes);
        budget -= object.bytes;
    }
    return served > 0 ? served / stalls_of(objects) : 0;
}

}  // namespace memplace::advisor
