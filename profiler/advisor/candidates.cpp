#include "profiler/advisor/candidates.h"

#include <algorithm>
#include <map>

#include "profiler/advisor/rule.h"

namespace memplace::advisor {
namespace {

using analysis::Group;
using analysis::Model;
using analysis::Site;

constexpr double kLeastWeight = 0.03;
/// Of an object that the built-in policy would misplace. A program may have dozens of such arrays.
constexpr double kLeastWeightToPlace = 0.005;
/// A rule has huge pages of its own, so with less it would mostly add to the memory in use.
constexpr double kLeastPeak = 4 * kMiB;
constexpr double kLeastTurnover = 16 * kMiB;
constexpr double kKeptByMalloc = 128 * kKiB;  // the trim threshold of glibc

/// Whether something that survives the next start of the program can select the site.
bool is_selectable(const Model& model, const Site& site) {
    return !site.function.empty() ||
           std::ranges::none_of(site.stack(), [&](std::size_t frame) { return model.frames[frame].stale; });
}

bool recurs(const Site* site) {
    return site->totals.bytes >= 2 * site->totals.peak_bytes;
}

/// An array may grow through several callers. The sites of its earlier copies are then short-lived, but they hold no
/// temporaries: their blocks do not recur with one size, and come from the same place as a larger one that lives on.
void rejoin_grown_arrays(std::vector<Group>& groups) {
    std::map<std::size_t, std::pair<Bytes, Group*>> largest_lasting;  // by the frame of origin
    for (Group& group : groups) {
        for (const Site* site : group.sites) {
            if (group.short_lived || site->stack().empty()) continue;
            auto& [largest, owner] = largest_lasting[site->stack()[site->origin]];
            largest = std::max(largest, site->totals.largest);
            owner = &group;
        }
    }
    for (Group& group : groups) {
        if (!group.short_lived) continue;
        std::erase_if(group.sites, [&](const Site* site) {
            if (site->stack().empty() || (recurs(site) && site->totals.smallest == site->totals.largest)) return false;
            const auto [largest, owner] = largest_lasting[site->stack()[site->origin]];
            if (site->totals.largest >= largest) return false;
            owner->sites.push_back(site);
            return true;
        });
    }
}

/// A burst or two see one thread, however many there are.
bool is_settled(const Site& site, const model::Verdict& verdict) {
    constexpr double kSeveralBursts = 200;
    if (verdict.reason == model::Reason::kTooFewSamples || verdict.reason == model::Reason::kSharingUnknown)
        return false;
    return site.access.threads > 1 || samples_in(site.access) >= kSeveralBursts || verdict.need == Need::kPool ||
           verdict.need == Need::kCopyForAllRanks;
}

/// Whether it has far fewer samples than its peers have for as many bytes.
bool seems_unused(const Site& site, double samples_for_a_byte) {
    const double expected = samples_for_a_byte * site.totals.peak_bytes;
    return expected >= 2 * model::kEnoughSamples && samples_in(site.access) < expected / 50;
}

/// Its part of the heap, or of the sampled accesses if its place depends on those and that is more.
double importance(const Model& model, const Candidate& candidate) {
    const bool by_use = !place_of(candidate.need)->pools();
    const double use = by_use ? samples_in(access_of(candidate.sites)) / std::max(model.access_samples, 1.0) : 0;
    return std::max(weight(model, candidate.totals), use);
}

}  // namespace

std::vector<Candidate> split_by_need(const Model& model, const Needs& needs, const Group& group) {
    std::map<Need, Sites> parts;
    Sites unclear;
    for (const Site* site : group.sites) {
        const model::Verdict verdict = needs.verdict({site}, group.short_lived);
        (is_settled(*site, verdict) ? parts[verdict.need] : unclear).push_back(site);
    }
    const auto largest =
        std::ranges::max_element(parts, {}, [&](const auto& part) { return model.sum(part.second).peak_bytes; });
    const Sites peers = largest != parts.end() ? largest->second : unclear;
    const Need common = largest != parts.end() ? largest->first : needs.of(unclear, group.short_lived);
    const double density = samples_in(access_of(peers)) / std::max(model.sum(peers).peak_bytes, 1.0);
    for (const Site* site : unclear) {
        // One that threads use in a way that is not known follows them, which is right for any way.
        const Need own = needs.of({site}, group.short_lived);
        const bool stays_apart = is_replication(common)
                                     ? is_written(site->access) || own == Need::kFollow || seems_unused(*site, density)
                                     : own == Need::kFollow && place_of(common)->pools();
        parts[stays_apart ? own : common].push_back(site);
    }
    std::vector<Candidate> split;
    split.reserve(parts.size());
    for (const auto& [need, sites] : parts)
        split.push_back({{group.label, group.short_lived, sites, model.sum(sites)}, need});
    return split;
}

Bytes least_affordable_size(const Model& model) {
    constexpr double kLookup = 250;  // nanoseconds, for a full walk of the stack
    double budget = 0;
    for (const read::Process& process : model.processes) budget += 0.005 * static_cast<double>(process.duration);
    Bytes size = kKiB;
    for (; size < kLargeBlock; size *= 2) {
        double blocks = 0;
        for (const Site& site : model.sites) {
            if (site.totals.largest < size) continue;
            blocks += std::min(site.totals.allocations, site.totals.bytes / static_cast<double>(size));
        }
        if (blocks * kLookup <= budget) break;
    }
    return size;
}

bool is_worth_a_rule(const Model& model, const Sites& sites, Need need) {
    const analysis::Totals totals = model.sum(sites);
    const auto ranks = static_cast<double>(std::max<std::size_t>(model.ranks.size(), 1));
    if (need != Need::kPool) return totals.peak_bytes >= kLeastPeak * ranks;
    // A pool does nothing for a temporary that comes only once, nor for so few that malloc keeps their pages anyway.
    return std::ranges::any_of(sites, recurs) && totals.bytes >= kLeastTurnover * ranks &&
           totals.peak_bytes >= kKeptByMalloc * ranks;
}

std::vector<Candidate> candidates(const Model& model, const Needs& needs, Bytes least_size, std::size_t most) {
    std::vector<Group> groups = groups_of(model);
    rejoin_grown_arrays(groups);
    std::vector<Candidate> found;
    for (Group& group : groups) {
        const double slight = 0.01 * weight(model, model.sum(group.sites));
        const auto count = static_cast<double>(group.sites.size());
        std::erase_if(group.sites, [&](const Site* site) {
            const bool tiny = site->totals.bytes < static_cast<double>(least_size) * site->totals.allocations;
            const bool has_no_pool = group.short_lived && site->source != plan::Source::kHeap;
            return tiny || has_no_pool || weight(model, site->totals) * count < slight || !is_selectable(model, *site);
        });
        for (Candidate& candidate : split_by_need(model, needs, group)) {
            const double least = place_of(candidate.need)->pools() ? kLeastWeight : kLeastWeightToPlace;
            if (importance(model, candidate) >= least && is_worth_a_rule(model, candidate.sites, candidate.need)) {
                found.push_back(std::move(candidate));
            }
        }
    }
    std::ranges::stable_sort(found, std::greater(), [&](const Candidate& one) { return importance(model, one); });
    found.resize(std::min(found.size(), most));
    return found;
}

}  // namespace memplace::advisor
