#include "profiler/advisor/object_rules.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "profiler/advisor/candidates.h"
#include "profiler/advisor/selectors.h"

namespace memplace::advisor {
namespace {

using analysis::Model;
using analysis::Site;

/// How much of later objects a rule may take, for the sake of a key that survives a rebuild.
double most_taken_along(double own, double heap) {
    return std::max(0.03 * own, std::min(0.5 * own, 0.025 * heap));
}

bool is_for_an_object(const Allotment& allotment) {
    return allotment.rule.kind != Rule::Kind::kBySizeAlone;
}

class ObjectSelector {
public:
    ObjectSelector(const Model& model, Matcher& matcher, std::vector<Allotment>& allotments)
        : model_(model), matcher_(matcher), least_size_(least_affordable_size(model)), allotments_(allotments) {}

    Bytes least_size() const { return least_size_; }

    void select(std::size_t index) {
        Allotment& allotment = allotments_[index];
        // In a script, a line that names just this object says more than a function whose others have gone before.
        const Site& site = *allotment.rule.own[0];
        const bool is_python = site.origin < site.stack().size() && model_.frames[site.stack()[site.origin]].python;
        if (is_python && try_names(allotment, 0)) return;
        if (try_names(allotment, index)) return;
        if (select_by(Key::kSizeAlone, model_, allotment.rule) && try_bounds(allotment, index)) return;
        select_by(Key::kSite, model_, allotment.rule);
        allotment.rule.only_short = false;
        allotment.rule.min_size = least_size_;
        allotment.rule.max_size = kUnlimited;
        allotment.taken_along = 0;
    }

    /// Makes the list one shorter, at the least loss.
    void shorten() {
        std::vector<std::size_t> order(allotments_.size());
        std::iota(order.begin(), order.end(), 0);
        std::erase_if(order, [&](std::size_t index) { return !is_for_an_object(allotments_[index]); });
        std::ranges::stable_sort(order, {}, [&](std::size_t index) { return allotments_[index].object.importance; });

        // The largest stays, to show what the slow tier is to hold.
        const auto is_slow = [&](std::size_t index) { return is_like_rest(allotments_[index]); };
        if (std::ranges::count_if(order, is_slow) > 1) return leave_to_rest(*std::ranges::find_if(order, is_slow));
        for (const std::size_t index : order) {
            if (try_unite_with_next(index) || (index > 0 && try_unite_with_next(index - 1))) return;
        }
        leave_to_rest(order.front());
    }

    /// A list of ids that changes nothing tells a reader nothing either.
    void drop_idle_ids() {
        for (std::size_t index = allotments_.size() - 1; index-- > 0;) {
            const Allotment& one = allotments_[index];
            const bool all_fit =
                allotments_.back().fits && one.tier == allotments_.back().tier && place_of(one.rule.need)->pools();
            if ((is_like_rest(one) || all_fit) && one.rule.sites.size() > 1) leave_to_rest(index);
        }
    }

private:
    bool is_like_rest(const Allotment& allotment) const {
        return !allotment.fits && !allotment.rule.tier && allotment.rule.place == allotments_.back().rule.place;
    }

    bool try_names(Allotment& allotment, std::size_t rules_before) {
        return std::ranges::any_of(std::array{Key::kFunction, Key::kLine, Key::kCallersLine}, [&](Key key) {
            return select_by(key, model_, allotment.rule) && try_bounds(allotment, rules_before);
        });
    }

    /// As few as possible, since that best survives another input.
    bool try_bounds(Allotment& allotment, std::size_t rules_before) {
        Rule& rule = allotment.rule;
        const analysis::Totals totals = model_.sum(rule.own);
        const Bytes floor = std::max(bit_floor(totals.smallest), least_size_);
        const Bytes ceiling = bit_ceil(std::min(totals.largest, kUnlimited / 2));
        for (const bool only_short : {false, true}) {
            if (only_short && (rule.need != Need::kPool || !can_be_learned_as_short(totals))) break;
            rule.only_short = only_short;
            for (const auto& sizes : {std::pair(least_size_, kUnlimited), {floor, kUnlimited}, {floor, ceiling}}) {
                std::tie(rule.min_size, rule.max_size) = sizes;
                if (takes_little_else(allotment, rules_before)) return true;
            }
        }
        return false;
    }

    /// Blocks that come and go once, as in the start-up, hold no room for long.
    bool takes_little_else(Allotment& allotment, std::size_t rules_before) {
        std::vector<Rule> trial{allotment.rule};
        matcher_.distribute(trial);
        const std::span earlier = std::span(allotments_).first(rules_before);
        std::erase_if(trial[0].others, [&](const Site* site) {
            return is_passing(*site) ||
                   std::ranges::any_of(earlier, [&](const Allotment& one) { return one.rule.meant.contains(site); });
        });
        const double own = model_.sum(trial[0].own).peak_bytes;
        const double others = model_.sum(trial[0].others).peak_bytes;
        allotment.taken_along = allotment.object.bytes * others / std::max(own, 1.0);
        if (is_replication(allotment.rule.need)) return others <= 0.03 * own && !would_replicate_written_data(trial[0]);
        return others <= most_taken_along(own, model_.totals.peak_bytes);
    }

    bool try_unite_with_next(std::size_t index) {
        Allotment united = allotments_[index];
        const Allotment& next = allotments_[index + 1];
        const bool are_alike = is_for_an_object(united) && united.rule.kind == next.rule.kind &&
                               united.rule.need == next.rule.need && place_alike(united.rule, next.rule);
        // In one rule, whichever came first would have the budget, and not the one that is worth more.
        if (!are_alike || united.fits != next.fits || !unite_selectors(united.rule, next.rule)) return false;
        united.object.take_in(next.object);
        if (!takes_little_else(united, index)) return false;
        if (united.rule.kind == Rule::Kind::kLongLived && !united.rule.name.ends_with(" and others"))
            united.rule.name += " and others";
        allotments_[index] = united;
        allotments_.erase(allotments_.begin() + static_cast<std::ptrdiff_t>(index) + 1);
        return true;
    }

    void leave_to_rest(std::size_t index) {
        allotments_.back().object.take_in(allotments_[index].object);
        allotments_.erase(allotments_.begin() + static_cast<std::ptrdiff_t>(index));
    }

    const Model& model_;
    Matcher& matcher_;
    Bytes least_size_;
    std::vector<Allotment>& allotments_;
};

void give_place(Allotment& allotment) {
    const Object& object = allotment.object;
    Rule& rule = allotment.rule;
    const bool is_slow = allotment.tier == topology::Tier::kPm;
    rule.place = &config::place_named(name_of(allotment.tier));
    if (allotment.migration_space > 0) {
        rule.place = &config::place_named("migrate");
        rule.more_keys.push_back("budget = \"" + std::to_string(allotment.migration_space / kMiB) + " MiB\"");
        // Migration takes huge pages at the first touch, which would bloat a block that is not filled.
        if (touched_share(object.sites) < 0.9) rule.more_keys.emplace_back("huge_pages = false");
        rule.huge_pages = false;
    } else if (object.kind == Object::Kind::kSmallBlocks) {
        if (!is_slow) rule.more_keys.emplace_back("space = \"metadata\"");
    } else if (rule.need == Need::kPool ? !is_slow : !place_of(rule.need)->pools()) {
        rule.place = place_of(rule.need);
        rule.tier = allotment.tier;
    }
}

}  // namespace

void make_rules(const Model& model, const Needs& needs, Matcher& matcher, std::vector<Allotment>& allotments,
                bool huge_pages, std::size_t most_objects) {
    ObjectSelector selector(model, matcher, allotments);
    for (std::size_t index = 0; index < allotments.size(); ++index) {
        const Object& object = allotments[index].object;
        Rule& rule = allotments[index].rule = {.kind = Rule::Kind::kBySizeAlone,
                                               .meant = {object.sites.begin(), object.sites.end()},
                                               .need = object.need,
                                               .min_size = 0,
                                               .own = object.sites,
                                               .huge_pages = false};
        if (object.kind == Object::Kind::kSmallBlocks) {
            rule.name = "small blocks";
            rule.max_size = selector.least_size() - 1;
        } else if (object.kind == Object::Kind::kRest) {
            rule.name = "the rest";
        } else {
            const bool recurs = object.kind == Object::Kind::kTemporaries;
            rule.kind = recurs ? Rule::Kind::kTemporaries : Rule::Kind::kLongLived;
            rule.name = recurs ? "temporaries" : name_for(model, *object.sites[0]);
            rule.huge_pages = huge_pages && needs.suits_huge_pages(object.sites, object.need);
            selector.select(index);
        }
        give_place(allotments[index]);
    }
    selector.drop_idle_ids();
    while (std::cmp_greater(std::ranges::count_if(allotments, is_for_an_object), most_objects)) selector.shorten();
}

}  // namespace memplace::advisor
