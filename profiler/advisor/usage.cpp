#include "profiler/advisor/usage.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "policy/base/text.h"
#include "profiler/analysis/wording.h"

namespace memplace::advisor {

using analysis::Access;
using analysis::Site;
using model::kEnoughSamples;

Access access_of(const Sites& sites) {
    Access all;
    double located = 0;
    double remote = 0;
    std::array<double, 3> by_first_touch{};  // samples
    bool any_written = false;
    for (const Site* site : sites) {
        const Access& one = site->access;
        all.reads += one.reads;
        all.writes += one.writes;
        all.fill_writes += one.fill_writes;
        all.falsely_shared += one.falsely_shared;
        all.threads = std::max(all.threads, one.threads);
        all.filling_threads = std::max(all.filling_threads, one.filling_threads);
        all.writing_threads = std::max(all.writing_threads, one.writing_threads);
        if (one.nodes.size() > all.nodes.size()) all.nodes = one.nodes;
        if (one.writing_nodes.size() > all.writing_nodes.size()) all.writing_nodes = one.writing_nodes;
        all.shared_share += one.shared_share * samples_in(one);
        all.scattered_share += one.scattered_share * one.reads;
        all.cached_share += one.cached_share * samples_in(one);
        all.unsteerable_share += one.unsteerable_share * samples_in(one);
        all.sliced_share += one.sliced_share * samples_in(one);
        all.is_rewritten = all.is_rewritten || one.is_rewritten;
        all.stalls.add(one.stalls);
        for (std::size_t size = 0; size < all.revisits.size(); ++size) all.revisits[size] += one.revisits[size];
        by_first_touch[static_cast<std::size_t>(one.first_touch)] += samples_in(one);
        located += one.remote_share ? samples_in(one) : 0;
        remote += one.remote_share.value_or(0) * samples_in(one);
        any_written = any_written || is_written(one) || site->mortality.is_short();
    }
    all.read_only = !any_written && all.reads >= kEnoughSamples;
    for (double* share : {&all.shared_share, &all.cached_share, &all.unsteerable_share, &all.sliced_share})
        *share /= std::max(samples_in(all), 1.0);
    all.first_touch = static_cast<model::FirstTouch>(std::ranges::max_element(by_first_touch) - by_first_touch.begin());
    if (all.reads > 0) all.scattered_share /= all.reads;
    if (located > 0) all.remote_share = remote / located;
    return all;
}

double touched_share(const Sites& sites) {
    double touched = 0;
    double peak = 0;
    for (const Site* site : sites) {
        touched += site->touched_bytes;
        peak += site->totals.peak_bytes;
    }
    return peak > 0 ? touched / peak : 1;
}

bool is_recurring_temporary(const Site& site) {
    return site.source == plan::Source::kHeap && site.mortality.is_short() &&
           site.totals.bytes >= 2 * site.totals.peak_bytes;
}

bool ends_with_start_up(const Site& site) {
    return site.later_peak_bytes < 0.05 * site.totals.peak_bytes;
}

bool is_passing(const Site& site) {
    return ends_with_start_up(site) || (site.mortality.is_short() && !is_recurring_temporary(site));
}

bool is_well_sampled(const Access& access) {
    return samples_in(access) >= kEnoughSamples;
}

bool is_written(const Access& access) {
    if (access.is_rewritten) return true;
    // Writes that each reach a new place count as the fill, even if they never stop.
    return !access.read_only && (access.writes > 0 || (access.fill_writes > 0 && access.reads >= kEnoughSamples));
}

bool is_shared(const Access& access) {
    return access.threads > 1 && access.shared_share >= 0.3;
}

bool is_randomly_read(const Access& access) {
    return is_well_sampled(access) && access.scattered_share >= 0.3;
}

bool is_table_of_every_rank(const Site& site) {
    if (site.equal_bytes <= 0 || site.mortality.is_short() || is_written(site.access)) return false;
    return site.equal_bytes * static_cast<double>(site.ranks.size()) >= 0.4 * site.totals.peak_bytes;
}

std::size_t ranks_on_a_host(const analysis::Model& model) {
    std::map<std::string_view, std::set<std::int32_t>> ranks;
    std::size_t most = 1;
    for (const read::Process& process : model.processes) {
        if (process.rank == format::kNoRank) continue;
        ranks[process.host].insert(process.rank);
        most = std::max(most, ranks[process.host].size());
    }
    return most;
}

std::string use_in_a_word(const Access& access) {
    if (samples_in(access) == 0) return access.fill_writes > 0 ? "filled" : "";
    return std::string(is_written(access) ? "written"
                       : access.read_only ? "read-only"
                                          : "read") +
           (is_shared(access) ? ", shared" : "");
}

std::string describe_use(const Access& access) {
    using analysis::counted;
    if (samples_in(access) == 0) return "No sample shows it in use.";
    std::string text = "Samples: " + counted(access.reads, "read") + " and " +
                       (access.writes > 0 ? counted(access.writes, "write") : "no writes") + " after the fill, by " +
                       counted(access.threads, "thread");
    if (access.nodes.size() > 1) text += " on nodes " + format_nodes(access.nodes);
    if (access.remote_share.value_or(0) >= 0.005) {
        text += ", " + analysis::format_count(100 * *access.remote_share) + "% remote";
    }
    return text + (access.is_rewritten && access.writes == 0 ? ", but its contents keep changing." : ".");
}

}  // namespace memplace::advisor
