#include "profiler/advisor/budget_advice.h"

#include <algorithm>
#include <cmath>

#include "policy/base/text.h"
#include "profiler/advisor/advisor.h"
#include "profiler/advisor/migration_choice.h"
#include "profiler/advisor/object_rules.h"
#include "profiler/advisor/policy_text.h"
#include "profiler/advisor/prediction.h"
#include "profiler/analysis/wording.h"

namespace memplace::advisor {
namespace {

using analysis::format_amount;
using analysis::Model;
using topology::Tier;

/// An object is divided between two tiers only if its part in the faster one serves this much of the stalls. One with
/// less also makes way for the copies of another.
constexpr double kLeastGainFromRoom = 0.02;
/// With huge pages a budget is given out in steps of 2 MiB, which a small one cannot afford.
constexpr double kLeastBudgetForHugePages = 512 * kMiB;

struct Room {
    Tier tier;
    double bytes;
};
using Rooms = std::vector<Room>;

/// The fastest first. The last takes all that is left.
Rooms rooms_of(const Target& target) {
    Rooms rooms;
    for (const auto& [tier, budget] : target.budgets.by_tier())
        rooms.push_back({tier, budget.on(target.machine, tier)});
    rooms.push_back({target.budgets.slow_tier(), HUGE_VAL});
    return rooms;
}

/// Fills that room and then the later ones. Returns the room in which it ends.
Rooms::iterator fill(Rooms::iterator room, double bytes) {
    for (; bytes > room->bytes; ++room) bytes -= std::exchange(room->bytes, 0);
    room->bytes -= bytes;
    return room;
}

/// Copies lie outside a policy's budget, so theirs is taken from it beforehand. They get only what the objects that
/// matter leave of the fastest tier; a table that gets none is interleaved. Returns the bytes that are set aside.
double set_aside_for_copies(const Model& model, const Needs& needs, std::vector<Allotment>& allotments, double budget,
                            double all_stalls) {
    double spare = budget - static_cast<double>(kMiB);
    for (const Allotment& allotment : allotments) {
        const Object& object = allotment.object;
        const bool matters =
            object.stalls >= kLeastGainFromRoom * all_stalls || object.kind == Object::Kind::kSmallBlocks;
        if (matters || is_replication(object.need)) spare -= object.bytes;
    }
    double taken = 0;
    for (Allotment& allotment : allotments) {
        Object& object = allotment.object;
        if (!is_replication(object.need)) continue;
        // Each rank fills a table of its own before they come to share it.
        const double one_copy = object.bytes / static_cast<double>(ranks_on_a_host(model));
        const double copies = std::max(one_copy * static_cast<double>(needs.nodes()), object.bytes);
        allotment.lacks_room_for_copies = copies - object.bytes > spare;
        if (allotment.lacks_room_for_copies) {
            object.need = object.need == Need::kCopyForEachNode ? Need::kInterleave : Need::kNothing;
            continue;
        }
        spare -= copies - object.bytes;
        taken += copies;
    }
    return taken;
}

/// Gives each object the fastest tier that still has room for it.
void allot(std::vector<Allotment>& allotments, Rooms rooms, double all_stalls) {
    auto room = rooms.begin();
    for (Allotment& allotment : allotments) {
        const Object& object = allotment.object;
        if (allotment.migration_space > 0 || is_replication(object.need)) {
            allotment.tier = allotment.migration_space > 0 ? Tier::kPm : rooms.front().tier;
            continue;
        }
        const auto is_worth_room = [&] {
            const double part = room->bytes / std::max(object.bytes, 1.0);
            return part >= 1 ||
                   (all_stalls > 0 ? part * object.stalls / all_stalls >= kLeastGainFromRoom : part >= 0.25);
        };
        while (!is_worth_room()) ++room;
        allotment.tier = room->tier;
        allotment.fits = room->bytes >= object.bytes && room + 1 != rooms.end();
        room = fill(room, object.bytes);
    }
}

/// Temporaries that fit in one tier share a pool, so that the freed blocks of one serve the next.
void unite_temporaries(std::vector<Allotment>& allotments) {
    const auto can_share = [](const Allotment& one) {
        return one.object.kind == Object::Kind::kTemporaries && one.fits;
    };
    for (auto first = allotments.begin(); first != allotments.end(); ++first) {
        for (auto other = first + 1; can_share(*first) && other != allotments.end();) {
            const bool shares = can_share(*other) && other->tier == first->tier;
            if (shares) first->object.take_in(other->object);
            other = shares ? allotments.erase(other) : other + 1;
        }
    }
}

/// Of the sites whose largest blocks the rule takes.
double stalls_under(const Rule& rule) {
    double stalls = 0;
    for (const Sites& sites : {rule.own, rule.others}) {
        for (const analysis::Site* site : sites)
            stalls += site->totals.largest <= rule.max_size ? site->access.stalls.total() : 0;
    }
    return stalls;
}

std::string why_in_place(const Allotment& allotment, const Rule& rule, const Needs& needs) {
    if (allotment.lacks_room_for_copies)
        return std::string("The budget has no room for copies of it") + (rule.tier ? ", so it is interleaved." : ".");
    return place_of(rule.need)->pools() ? "" : needs.reason(rule.own, rule.need);
}

/// Fills the rooms as the run will, by what each rule really takes, and says so in the rules. Returns the stalls that
/// the first room serves.
double explain(const Needs& needs, const std::vector<Allotment>& allotments, Rooms rooms, std::vector<Rule>& rules) {
    double all = 0;
    for (const Rule& rule : rules) all += stalls_under(rule);
    double served = 0;
    for (std::size_t index = 0; index < rules.size(); ++index) {
        const Allotment& allotment = allotments[index];
        Rule& rule = rules[index];
        const bool is_plural = allotment.object.kind != Object::Kind::kLongLived;
        if (allotment.object.kind == Object::Kind::kSmallBlocks)
            rule.why = "Blocks too small to tell apart at a fair price, such as metadata. ";
        if (allotment.object.kind == Object::Kind::kRest)
            rule.why = "All other blocks, and those that the profile has not seen. ";
        if (all > 0)
            rule.why +=
                (is_plural ? "They have " : "It has ") + rough_percent(stalls_under(rule) / all) + " of the waiting. ";
        if (allotment.migration_space > 0) continue;

        const auto room = std::ranges::find(rooms, allotment.tier, &Room::tier);
        const double bytes = is_replication(rule.need) ? 0 : allotment.object.bytes + allotment.taken_along;
        if (room == rooms.begin()) served += stalls_under(rule) * (bytes > room->bytes ? room->bytes / bytes : 1);
        rule.why += room + 1 == rooms.end() ? "Objects that are worth more fill the budget. "
                    : bytes > room->bytes
                        ? "About " + format_amount(room->bytes) + " fit in " + title_of(room->tier) + ". "
                        : (is_plural ? "They fit in " : "It fits in ") + title_of(room->tier) + ". ";
        rule.why += why_in_place(allotment, rule, needs);
        fill(room, bytes);
    }
    return served;
}

void add_options(const Model& model, const Target& target, double for_copies, Advice& advice) {
    for (const auto& [tier, budget] : target.budgets.by_tier()) {
        std::string value = in_quotes(budget.text);
        if (const double copies = std::exchange(for_copies, 0); copies > 0) {
            value = toml_size(round_down(analysis::whole(budget.on(target.machine, tier) - copies), 64 * kKiB));
            advice.notes.push_back("Copies take " + format_amount(copies) + " of the " + budget.text +
                                   ". A policy's budget does not count them, so it is that much smaller.");
        }
        advice.options.push_back(name_of(tier) + "_budget = " + value);
        const Tier needed = tier == Tier::kHbm ? tier : Tier::kPm;
        if (target.machine.nodes_of(needed).empty())
            advice.notes.push_back("The machine that this was written for has no " + name_of(needed) +
                                   "; the policy is for one that has.");
    }
    if (!model.iterations.function.empty() && model.iterations.found_by == analysis::FoundBy::kFunction)
        advice.options.push_back("iteration = " + toml_string(model.iterations.function));
}

}  // namespace

Advice advise_within_budgets(const Model& model, const Target& target, const Needs& needs, Matcher& matcher,
                             std::size_t most_objects) {
    std::vector<Object> objects = rank_objects(model, needs);
    if (target.budgets.temporaries_first) put_temporaries_first(objects);
    const double all_stalls = stalls_of(objects);
    std::vector<Allotment> allotments;
    allotments.reserve(objects.size());
    for (const Object& object : objects) allotments.push_back({object});

    Rooms rooms = rooms_of(target);
    const Room fastest = rooms.front();
    const bool has_large_budgets =
        std::ranges::all_of(rooms, [](Room room) { return room.bytes >= kLeastBudgetForHugePages; });
    MigrationVerdict migration;
    if (fastest.tier == Tier::kDram) migration = choose_migration(model, target, objects, fastest.bytes);
    if (migration.object) {
        allotments[*migration.object].migration_space = migration.space;
        allotments[*migration.object].object.need = Need::kNothing;
        rooms.front().bytes -= static_cast<double>(migration.space * ranks_on_a_host(model));
    }
    const double for_copies = set_aside_for_copies(model, needs, allotments, rooms.front().bytes, all_stalls);
    rooms.front().bytes -= for_copies;
    allot(allotments, rooms, all_stalls);
    unite_temporaries(allotments);
    make_rules(model, needs, matcher, allotments, has_large_budgets, most_objects);

    Advice advice;
    for (const Allotment& allotment : allotments) advice.rules.push_back(allotment.rule);
    matcher.distribute(advice.rules);
    const double served = explain(needs, allotments, rooms, advice.rules);
    advice.notes.push_back(
        std::string(target.budgets.temporaries_first ? "After the temporaries, the" : "The") +
        " rules are in the order of what each byte would cost in the slow tier, where a write counts " +
        std::to_string(target.budgets.cost_of_write()).substr(0, 3) + " times. Earlier rules come first to a budget.");
    predict(model, objects, {fastest.tier, fastest.bytes, served}, advice);
    if (!migration.why.empty()) advice.notes.push_back(migration.why);
    add_options(model, target, for_copies, advice);
    return advice;
}

}  // namespace memplace::advisor
