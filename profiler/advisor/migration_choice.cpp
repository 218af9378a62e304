#include "profiler/advisor/migration_choice.h"

#include <algorithm>

#include "policy/base/text.h"
#include "policy/model/migration.h"
#include "profiler/advisor/advisor.h"
#include "profiler/analysis/wording.h"

namespace memplace::advisor {
namespace {

using analysis::Model;

/// Migration costs CPUs and may misjudge the order, so it has to serve this much more of the stalls.
constexpr double kLeastGain = 0.1;
/// Of a migrating object's accesses, those that find their page in DRAM.
constexpr double kShareInTime = 0.9;
/// What one helper is assumed to move in a second, in either direction.
constexpr double kMovedByHelper = 2e9;
constexpr unsigned kMostHelpersTried = 8;
constexpr Bytes kLeastSpace = 4 * kMiB;
constexpr Bytes kMostSpace = 512 * kMiB;
constexpr double kLeastBlock = 256 * kKiB;

/// The space holds three intervals: the last, this one and the next.
model::MigrationChoice helpers_for(const Model& model, const Target& target, const Object& object, double share,
                                   Bytes space) {
    const analysis::Access access = access_of(object.sites);
    const auto ranks = static_cast<unsigned>(ranks_on_a_host(model));
    const auto uses_it = [&](const analysis::UseInPhase& use) { return samples_in(use) >= 0.1 * samples_in(access); };
    const auto passes = static_cast<double>(
        std::max<std::ptrdiff_t>(std::ranges::count_if(object.sites[0]->access.phases, uses_it), 1));
    const double interval = static_cast<double>(space) / 3;
    const double seconds_on_it = share * static_cast<double>(model.iterations.typical) / kSecond;
    std::vector<CopyBandwidth> copy;
    for (unsigned helpers = 1; helpers <= kMostHelpersTried; ++helpers) {
        copy.push_back({std::min(helpers * kMovedByHelper, model::kOptanePeak.in / ranks),
                        std::min(helpers * kMovedByHelper, model::kOptanePeak.out / ranks)});
    }
    return model::choose_helpers(
        {.data_in = interval,
         .data_out = interval,
         .compute_time = seconds_on_it * interval / (passes * object.bytes / ranks),
         .copy = copy,
         .in_turn = true,
         .ranks = ranks,
         .max_threads = std::max(static_cast<unsigned>(target.machine.cpus.size()) / ranks, 1U),
         .program_threads = std::max(access.threads, 1U)});
}

/// Empty if there is none.
std::string obstacle(const Model& model, const Object& object, const model::MigrationChoice& choice) {
    const analysis::Totals totals = model.sum(object.sites);
    const analysis::FoundBy found_by = model.iterations.found_by;
    if (access_of(object.sites).scattered_share > 0.25) return "it is read all over, so no order can be learned";
    if (totals.bytes < kLeastBlock * totals.allocations) return "its blocks are too small to be followed";
    if (found_by != analysis::FoundBy::kFunction && found_by != analysis::FoundBy::kMarks)
        return "that needs a profile made with --iteration";
    if (choice.feasible) return "";
    return "the helpers could not keep up (the " + std::string(name_of(choice.binding)) + " constraint binds)";
}

}  // namespace

MigrationVerdict choose_migration(const Model& model, const Target& target, const std::vector<Object>& objects,
                                  double budget) {
    const auto ranks = static_cast<double>(ranks_on_a_host(model));
    const double all = std::max(stalls_of(objects), 1.0);
    const double if_static = share_served(objects, budget);
    MigrationVerdict best;
    for (std::size_t index = 0; index < objects.size(); ++index) {
        const Object& object = objects[index];
        const Bytes space =
            std::min<Bytes>(round_down(analysis::whole(std::min(object.bytes, budget) / 4 / ranks), kMiB), kMostSpace);
        if (object.kind != Object::Kind::kLongLived || space < kLeastSpace) continue;
        std::vector<Object> others = objects;
        others.erase(others.begin() + static_cast<std::ptrdiff_t>(index));
        const double share = object.stalls / all;
        const double served =
            kShareInTime * share + (1 - share) * share_served(others, budget - static_cast<double>(space) * ranks);
        if (served < if_static + kLeastGain || (best.object && served <= best.share_served)) continue;

        const model::MigrationChoice choice = helpers_for(model, target, object, share, space);
        const std::string gain = "Migrating " + model.label(*object.sites[0]) + " could serve " +
                                 std::to_string(analysis::whole(100 * (served - if_static))) +
                                 " points more of the waiting";
        if (const std::string problem = obstacle(model, object, choice); problem.empty()) {
            best = {index, space, served,
                    gain + ", and by the model " + analysis::counted(choice.helpers, "helper") +
                        " can hide the moves (an estimate)."};
        } else if (best.why.empty()) {
            best.why.append(gain).append(", but ").append(problem).append(". So the placement is static.");
        }
    }
    return best;
}

}  // namespace memplace::advisor
