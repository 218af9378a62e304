#include "profiler/advisor/budget_advice.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "policy/base/text.h"
#include "profiler/advisor/advisor.h"
#include "profiler/advisor/candidates.h"
#include "profiler/advisor/migration_choice.h"
#include "profiler/advisor/object_rules.h"
#include "profiler/advisor/policy_text.h"
#include "profiler/analysis/table.h"
#include "profiler/analysis/wording.h"

namespace memplace::advisor {
namespace {

using analysis::format_amount;
using analysis::Model;
using topology::Tier;

/// An object is divided between two tiers only if its part in the faster one serves this much of the accesses.
constexpr double kLeastGainFromSplit = 0.02;
/// With huge pages a budget is given out in steps of 2 MiB, which a small one cannot afford.
constexpr double kLeastBudgetForHugePages = 512 * kMiB;

struct Room {
    Tier tier;
    double bytes;
};

/// The fastest first.
std::vector<Room> rooms_of(const Target& target) {
    std::vector<Room> rooms;
    for (const auto& [tier, budget] : target.budgets.by_tier())
        rooms.push_back({tier, budget.on(target.machine, tier)});
    return rooms;
}

double write_cost_on(const Target& target) {
    // Optane reads 39 GB/s, and writes 13.
    return target.budgets.write_cost.value_or(target.budgets.slow_tier() == Tier::kPm ? 3 : 1);
}

std::vector<Object> ranked(const Model& model, const Target& target) {
    std::vector<Object> objects = rank_objects(model, write_cost_on(target), least_affordable_size(model));
    if (target.budgets.temporaries_first) put_temporaries_first(objects);
    return objects;
}

double samples_of(const std::vector<Object>& objects) {
    double samples = 0;
    for (const Object& object : objects) samples += object.samples;
    return samples;
}

std::string percent(double share) {
    return share > 0 && share < 0.005 ? "under 1%" : std::to_string(std::lround(100 * share)) + '%';
}

std::string title_of(Tier tier) {
    return tier == Tier::kHbm ? "HBM" : tier == Tier::kDram ? "DRAM" : "the slow tier";
}

/// Gives each object the fastest tier that still has room for it.
std::vector<Allotment> allot(const std::vector<Object>& objects, std::vector<Room> rooms,
                             const MigrationVerdict& migration) {
    const double all = samples_of(objects);
    rooms.push_back({rooms.back().tier == Tier::kHbm ? Tier::kDram : Tier::kPm, HUGE_VAL});
    std::vector<Allotment> allotments;
    auto room = rooms.begin();
    for (const Object& object : objects) {
        const std::string use = all > 0 ? "It has " + percent(object.samples / all) + " of the accesses. " : "";
        if (migration.object == allotments.size()) {
            allotments.push_back({object, Tier::kPm, use + migration.why, migration.space});
            continue;
        }
        const auto is_worth_room = [&] {
            const double part = room->bytes / std::max(object.bytes, 1.0);
            return part >= 1 || (all > 0 ? part * object.samples / all >= kLeastGainFromSplit : part >= 0.25);
        };
        while (!is_worth_room()) ++room;
        std::string why = use + (room + 1 == rooms.end()       ? "Objects that are used more fill the budget."
                                 : room->bytes >= object.bytes ? "It fits in " + title_of(room->tier) + '.'
                                                               : "About " + format_amount(room->bytes) +
                                                                     " of it fit in " + title_of(room->tier) + '.');
        allotments.push_back({object, room->tier, why, 0, room->bytes >= object.bytes});
        for (double left = object.bytes; left > 0;) {
            const double taken = std::min(left, room->bytes);
            room->bytes -= taken;
            left -= taken;
            if (left > 0) ++room;
        }
    }
    return allotments;
}

/// Temporaries that fit in one tier share a pool, so that the freed blocks of one serve the next.
void unite_temporaries(std::vector<Allotment>& allotments, double all_samples) {
    const auto can_share = [](const Allotment& one) {
        return one.object.kind == Object::Kind::kTemporaries && one.fits;
    };
    for (auto first = allotments.begin(); first != allotments.end(); ++first) {
        for (auto other = first + 1; can_share(*first) && other != allotments.end();) {
            if (!can_share(*other) || other->tier != first->tier) {
                ++other;
                continue;
            }
            Object& united = first->object;
            united.sites.insert(united.sites.end(), other->object.sites.begin(), other->object.sites.end());
            united.bytes += other->object.bytes;
            united.samples += other->object.samples;
            first->why =
                (all_samples > 0 ? "They have " + percent(united.samples / all_samples) + " of the accesses, and share"
                                 : "They share") +
                (" one pool in " + title_of(first->tier) + '.');
            other = allotments.erase(other);
        }
    }
}

struct Prediction {
    std::string heading;
    std::vector<std::array<std::string, 3>> rows;  ///< a budget, its part of the heap, and the share served
};

Prediction predict(const Model& model, const Target& target, const std::vector<Object>& objects) {
    if (samples_of(objects) == 0) {
        return {
            "The profile has no samples of accesses, so nothing is predicted, and temporaries and then smaller objects "
            "come first. "
            "Make it with \"memplace profile --access\"."};
    }
    const Room room = rooms_of(target).front();
    Prediction prediction{"Predicted share of the heap's accesses served by " + title_of(room.tier) +
                          " with static placement (an estimate from " +
                          analysis::counted(samples_of(objects), "sample") + "):"};
    const double heap = std::max(model.host_peak_bytes, 1.0);
    std::vector<double> budgets{room.bytes};
    for (const double part : {0.05, 0.1, 0.25, 0.5, 0.75, 1.0}) {
        if (std::abs(part - room.bytes / heap) > 0.005) budgets.push_back(part * heap);
    }
    std::ranges::sort(budgets);
    for (const double budget : budgets) {
        prediction.rows.push_back(
            {format_amount(budget), percent(budget / heap),
             percent(share_served(objects, budget)) + (budget == room.bytes ? " (this budget)" : "")});
    }
    return prediction;
}

}  // namespace

Advice advise_within_budgets(const Model& model, const Target& target, const Needs& needs) {
    const std::vector<Object> objects = ranked(model, target);
    std::vector<Room> rooms = rooms_of(target);
    const bool has_large_budgets =
        std::ranges::all_of(rooms, [](Room room) { return room.bytes >= kLeastBudgetForHugePages; });
    MigrationVerdict migration;
    if (rooms.front().tier == Tier::kDram) migration = choose_migration(model, target, objects, rooms.front().bytes);
    rooms.front().bytes -= static_cast<double>(migration.space * ranks_on_a_host(model));
    std::vector<Allotment> allotments = allot(objects, rooms, migration);
    unite_temporaries(allotments, samples_of(objects));

    Advice advice{.rules = rules_for_objects(model, needs, allotments, has_large_budgets)};
    advice.notes.push_back(std::string(target.budgets.temporaries_first ? "After the temporaries, the" : "The") +
                           " rules are in the order of their accesses for each byte, where a write counts " +
                           std::to_string(write_cost_on(target)).substr(0, 3) +
                           " times. Earlier rules come first to a budget.");
    const Prediction prediction = predict(model, target, objects);
    advice.notes.push_back(prediction.heading);
    for (const auto& [budget, part, share] : prediction.rows)
        advice.notes.push_back(join({"-", budget + ",", part, "of the heap:", share}, " "));
    if (migration.object) advice.notes.push_back("With migration, as below: " + percent(migration.share_served) + '.');
    if (!migration.object && !migration.why.empty()) advice.notes.push_back(migration.why);
    for (const auto& [tier, budget] : target.budgets.by_tier()) {
        advice.options.push_back(name_of(tier) + "_budget = " + in_quotes(budget.text));
        const Tier needed = tier == Tier::kHbm ? tier : Tier::kPm;
        if (target.machine.nodes_of(needed).empty())
            advice.notes.push_back("The machine that this was written for has no " + name_of(needed) +
                                   "; the policy is for one that has.");
    }
    if (!model.iterations.function.empty() && model.iterations.found_by == analysis::FoundBy::kFunction)
        advice.options.push_back("iteration = " + toml_string(model.iterations.function));
    return advice;
}

std::string predicted_shares(const Model& model, const Target& target) {
    const Prediction prediction = predict(model, target, ranked(model, target));
    analysis::Table table({"budget", "of the heap", "served"}, 2);
    for (const auto& [budget, part, share] : prediction.rows) table.add({budget, part, share});
    return analysis::wrapped(prediction.heading, "", "") + (prediction.rows.empty() ? "" : table.text("     "));
}

}  // namespace memplace::advisor
