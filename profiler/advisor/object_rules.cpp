#include "profiler/advisor/object_rules.h"

#include <algorithm>
#include <bit>

#include "policy/base/text.h"
#include "profiler/advisor/candidates.h"
#include "profiler/advisor/matcher.h"

namespace memplace::advisor {
namespace {

using analysis::Model;
using analysis::Site;

/// How much of later objects a rule may take, as a part of its own.
constexpr double kMostTakenAlong = 0.03;

class ObjectSelector {
public:
    ObjectSelector(const Model& model, Bytes least_size) : model_(model), matcher_(model), least_size_(least_size) {}

    /// By function if that will do, with as few bounds as possible, since that best survives a rebuild and another
    /// input.
    void select(Rule& rule) {
        const analysis::Totals totals = model_.sum(rule.own);
        std::vector<Rule> trial{rule};
        Rule& candidate = trial[0];
        const bool is_named = std::ranges::none_of(rule.own, [](const Site* site) { return site->function.empty(); });
        for (const Site* site : rule.own) {
            if (std::ranges::count(candidate.functions, site->function) == 0)
                candidate.functions.push_back(site->function);
        }
        const Bytes floor = std::max(bit_floor(totals.smallest), least_size_);
        const Bytes ceiling = bit_ceil(std::min(totals.largest, kUnlimited / 2));
        for (const auto& [least, most] : {std::pair(least_size_, kUnlimited), {floor, kUnlimited}, {floor, ceiling}}) {
            if (!is_named) break;
            candidate.min_size = least;
            candidate.max_size = most;
            matcher_.distribute(trial);
            std::erase_if(candidate.others, [&](const Site* site) { return taken_.contains(site); });
            if (model_.sum(candidate.others).peak_bytes > kMostTakenAlong * totals.peak_bytes) continue;
            rule = candidate;
            break;
        }
        if (rule.functions.empty()) {
            rule.min_size = least_size_;
            for (const Site* site : rule.own) rule.sites.push_back(site->id);
        }
        taken_.insert(rule.meant.begin(), rule.meant.end());
    }

private:
    const Model& model_;
    Matcher matcher_;
    Bytes least_size_;
    std::set<const Site*> taken_;  ///< by the rules so far
};

void give_place(Rule& rule, const Allotment& allotment, const Needs& needs) {
    const Object& object = allotment.object;
    rule.place = &config::place_named(name_of(allotment.tier));
    if (allotment.migration_space > 0) {
        rule.place = &config::place_named("migrate");
        rule.more_keys.push_back("budget = \"" + std::to_string(allotment.migration_space / kMiB) + " MiB\"");
        // Migration takes huge pages at the first touch, and a profile does not tell whether the blocks are filled.
        rule.more_keys.emplace_back("huge_pages = false");
        rule.why += " If the program fills these blocks, huge_pages = true moves them faster.";
    } else if (allotment.tier == topology::Tier::kPm) {
        return;
    } else if (object.kind == Object::Kind::kSmallBlocks) {
        rule.more_keys.emplace_back("space = \"metadata\"");
    } else if (object.kind == Object::Kind::kTemporaries) {
        rule.place = place_for(Need::kPool);
        rule.tier = allotment.tier;
    } else if (object.kind == Object::Kind::kLongLived && needs.of(object.sites, false) == Need::kInterleave) {
        rule.place = place_for(Need::kInterleave);
        rule.tier = allotment.tier;
        rule.why += ' ' + needs.reason(object.sites, Need::kInterleave);
    }
}

}  // namespace

std::vector<Rule> rules_for_objects(const Model& model, const Needs& needs, const std::vector<Allotment>& allotments,
                                    bool huge_pages) {
    const Bytes least_size = least_affordable_size(model);
    ObjectSelector selector(model, least_size);
    std::vector<Rule> rules;
    for (const Allotment& allotment : allotments) {
        const Object& object = allotment.object;
        Rule& rule = rules.emplace_back(Rule{.meant = {object.sites.begin(), object.sites.end()},
                                             .min_size = 0,
                                             .own = object.sites,
                                             .why = allotment.why,
                                             .huge_pages = false});
        if (object.kind == Object::Kind::kSmallBlocks) {
            rule.kind = Rule::Kind::kBySizeAlone;
            rule.name = "small blocks";
            rule.max_size = least_size - 1;
            rule.why = "Blocks too small to tell apart at a fair price, such as metadata. " + rule.why;
        } else if (object.kind == Object::Kind::kRest) {
            rule.kind = Rule::Kind::kBySizeAlone;
            rule.name = "the rest";
            rule.why = "All other blocks, and those that the profile has not seen. " + rule.why;
        } else {
            const bool recurs = object.kind == Object::Kind::kTemporaries;
            rule.kind = recurs ? Rule::Kind::kTemporaries : Rule::Kind::kLongLived;
            rule.name = recurs ? "temporaries" : model.label(*object.sites[0]);
            rule.huge_pages = huge_pages && allotment.migration_space == 0 &&
                              needs.suits_huge_pages(object.sites, needs.of(object.sites, recurs));
            selector.select(rule);
        }
        give_place(rule, allotment, needs);
    }
    return rules;
}

}  // namespace memplace::advisor
