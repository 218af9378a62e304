#include "profiler/advisor/ranking.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "profiler/analysis/summary.h"

namespace memplace::advisor {
namespace {

using analysis::Model;
using analysis::Site;

/// An object with less of the heap than this, and less of the accesses, is left to the rest.
constexpr double kLeastShare = 0.005;
/// A site with this much of the heap is worth a decision of its own.
constexpr double kLargeShare = 0.08;
constexpr std::size_t kMostObjects = 24;
/// The paper pins metadata first. That costs others little while it is no more of the heap than this.
constexpr double kMostMetadata = 0.02;
constexpr double kWorthOfMetadata = HUGE_VAL;

bool is_recurring_temporary(const Site* site) {
    return site->mortality.is_short() && site->totals.bytes >= 2 * site->totals.peak_bytes;
}

class Ranker {
public:
    Ranker(const Model& model, double write_cost) : model_(model), write_cost_(write_cost) {
        for (const Site& site : model.sites) all_samples_ += samples_of(site, 1);
    }

    Object object_of(Object::Kind kind, const Sites& sites) const {
        Object object{.kind = kind, .sites = sites};
        const analysis::Totals totals = model_.sum(sites);
        object.bytes = totals.peak_bytes * model_.host_peak_bytes / std::max(model_.totals.peak_bytes, 1.0);
        double weighted = 0;
        for (const Site* site : sites) {
            object.samples += samples_of(*site, 1);
            weighted += samples_of(*site, write_cost_);
        }
        // Without samples, each block is taken to be written once, and every object to be used as much as any other.
        const double peak = std::max(totals.peak_bytes, 1.0);
        object.worth = all_samples_ > 0                     ? weighted / peak
                       : kind == Object::Kind::kTemporaries ? totals.bytes / peak
                                                            : 1 / peak;
        return object;
    }

    /// How much it matters where the object lies, from 0 to 1.
    double importance(const Object& object) const {
        const bool is_passing =
            object.kind == Object::Kind::kLongLived &&
            std::ranges::all_of(object.sites, [](const Site* site) { return site->mortality.is_short(); });
        return std::max(is_passing && all_samples_ > 0 ? 0 : object.bytes / std::max(model_.host_peak_bytes, 1.0),
                        object.samples / std::max(all_samples_, 1.0));
    }

    bool is_large(const Object& object) const { return object.bytes >= kLargeShare * model_.host_peak_bytes; }

    /// One function may allocate both a hot array and a cold one. A site starts another object if it is worth much less
    /// than the worthiest in this one, by more than chance explains. The larger it is, the less it needs to differ.
    void add_by_worth(Object::Kind kind, const Sites& sites, std::vector<Object>& objects) const {
        std::vector<Object> singles;
        for (const Site* site : sites) singles.push_back(object_of(kind, {site}));
        std::ranges::stable_sort(singles, std::greater(), &Object::worth);
        Sites part;
        const Object* leader = nullptr;
        for (const Object& single : singles) {
            if (all_samples_ > 0 && importance(single) >= kLeastShare) {
                const double expected =
                    leader == nullptr ? 0 : leader->samples * single.bytes / std::max(leader->bytes, 1.0);
                const bool differs = leader != nullptr &&
                                     single.worth < leader->worth / (is_large(single) || is_large(*leader) ? 1.5 : 8) &&
                                     std::abs(expected - single.samples) > 3 * std::sqrt(expected);
                if (differs) objects.push_back(object_of(kind, std::exchange(part, {})));
                if (differs || leader == nullptr) leader = &single;
            }
            part.push_back(single.sites[0]);
        }
        if (!part.empty()) objects.push_back(object_of(kind, part));
    }

    /// Temporaries come in three grades, by their worth against the heap's mean. Samples understate them: a bulk copy
    /// is one instruction, and they take turns in the pages of one pool. So no grade is worth less than all together.
    void add_pooled(const Sites& temporaries, std::vector<Object>& objects) const {
        double mean = 0;
        for (const Site& site : model_.sites)
            mean += samples_of(site, write_cost_) / std::max(model_.totals.peak_bytes, 1.0);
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
    /// A temporary is filled again and again. Another object's first fill is over once the program runs.
    static double samples_of(const Site& site, double write_cost) {
        return site.access.reads +
               write_cost * (site.access.writes + (is_recurring_temporary(&site) ? site.access.fill_writes : 0));
    }

    const Model& model_;
    double write_cost_;
    double all_samples_ = 0;
};

/// Sites need not peak together, so their peaks may add up to more than the `most` that they have ever had.
void shrink_to(double most, std::vector<Object>& objects, bool temporaries_only) {
    const auto counts = [&](const Object& object) {
        return !temporaries_only || object.kind == Object::Kind::kTemporaries;
    };
    double sum = 0;
    for (const Object& object : objects) sum += counts(object) ? object.bytes : 0;
    for (Object& object : objects) {
        if (!counts(object) || most == 0 || sum <= most) continue;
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

std::vector<Object> rank_objects(const Model& model, double write_cost, Bytes least_size) {
    const Ranker ranker(model, write_cost);
    std::vector<Object> objects;
    Sites small;
    Sites pooled;
    for (const analysis::Group& group : analysis::groups_of(model)) {
        Sites temporaries;
        Sites others;
        for (const Site* site : group.sites)
            (site->totals.largest < least_size ? small
             : is_recurring_temporary(site)    ? temporaries
                                               : others)
                .push_back(site);
        for (const Site* site : temporaries) {
            const Object alone = ranker.object_of(Object::Kind::kTemporaries, {site});
            ranker.is_large(alone) ? objects.push_back(alone) : pooled.push_back(site);
        }
        ranker.add_by_worth(Object::Kind::kLongLived, others, objects);
    }
    ranker.add_pooled(pooled, objects);
    const double to_host = model.host_peak_bytes / std::max(model.totals.peak_bytes, 1.0);
    shrink_to(model.sizes.short_lived.peak * to_host, objects, true);

    Sites rest;
    std::ranges::stable_sort(objects, std::greater(), [&](const Object& object) { return ranker.importance(object); });
    while (!objects.empty() && (objects.size() > kMostObjects || ranker.importance(objects.back()) < kLeastShare)) {
        rest.insert(rest.end(), objects.back().sites.begin(), objects.back().sites.end());
        objects.pop_back();
    }
    if (!small.empty()) {
        Object& metadata = objects.emplace_back(ranker.object_of(Object::Kind::kSmallBlocks, small));
        if (metadata.bytes <= kMostMetadata * model.host_peak_bytes) metadata.worth = kWorthOfMetadata;
    }
    std::ranges::stable_sort(objects, std::greater(), &Object::worth);
    if (model.has_access) settle_near_ties(objects);

    shrink_to(model.host_peak_bytes, objects, false);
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

double share_served(std::span<const Object> objects, double budget) {
    double served = 0;
    double all = 0;
    for (const Object& object : objects) {
        all += object.samples;
        if (budget > 0) served += object.samples * (budget >= object.bytes ? 1 : budget / object.bytes);
        budget -= object.bytes;
    }
    return all > 0 ? served / all : 0;
}

}  // namespace memplace::advisor
