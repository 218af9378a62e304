#include "profiler/advisor/doubts.h"

#include <algorithm>
#include <map>

#include "profiler/advisor/advisor.h"
#include "profiler/analysis/timeline.h"
#include "profiler/analysis/wording.h"

namespace memplace::advisor {
namespace {

using analysis::format_amount;
using analysis::Model;

/// What one thread gives in a few tenths of a second.
constexpr double kFewSamples = 500;

double unnamed_bytes(const Model& model) {
    double bytes = 0;
    for (const analysis::Site& site : model.sites)
        bytes += site.function.empty() && site.name.empty() ? site.totals.peak_bytes : 0;
    return std::min(bytes, model.totals.peak_bytes);
}

double bytes_of_unknown_sharing(const Model& model, const Needs& needs) {
    double bytes = 0;
    for (const analysis::Site& site : model.sites) {
        const bool is_unknown =
            needs.verdict({&site}, site.mortality.is_short()).reason == model::Reason::kSharingUnknown;
        bytes += is_unknown ? site.totals.peak_bytes : 0;
    }
    return std::min(bytes, model.totals.peak_bytes);
}

void add_doubts_on_threads(const Model& model, const Needs& needs, std::vector<std::string>& doubts) {
    const bool may_share = needs.has_threads_on_several_nodes() || ranks_on_a_host(model) > 1;
    if (!model.has_access && may_share) {
        doubts.emplace_back(
            "The profile does not say who reads and writes what, so no rule moves, interleaves or replicates anything. "
            "For that, make it with \"memplace profile --access\".");
    }
    if (needs.nodes() > 1 && needs.has_nodes_for_threads() && !needs.has_threads_on_several_nodes()) {
        doubts.emplace_back(
            "The profiled program worked on one thread, which cannot show how threads would use its data. If it will "
            "have more, profile it with two or more.");
    }
    if (const double unknown = bytes_of_unknown_sharing(model, needs); unknown > 0.25 * model.totals.peak_bytes) {
        doubts.push_back("Too few samples have met in " + format_amount(unknown) +
                         " of the heap to tell whether threads share it, so it is neither replicated nor interleaved. "
                         "Profile a longer run, or one with more threads.");
    }
    if (!needs.unseen_writer().empty() && may_share)
        doubts.push_back("Nothing is replicated, since " + needs.unseen_writer() + '.');
}

}  // namespace

double unreached_bytes(const Model& model) {
    std::map<std::string_view, std::vector<analysis::ProcessPeak>> by_host;
    for (std::size_t index = 0; index < model.processes.size(); ++index) {
        const read::Process& process = model.processes[index];
        by_host[process.host].push_back(
            {index, std::max(static_cast<double>(process.outside_heap) - process.beyond_heap_bytes, 0.0)});
    }
    const analysis::Timeline timeline(model.processes);
    double most = 0;
    for (const auto& [host, peaks] : by_host) most = std::max(most, timeline.joint_peak(peaks));
    return most;
}

std::vector<std::string> doubts_about(const Model& model, const Target& target, const Needs& needs) {
    std::vector<std::string> doubts;
    add_doubts_on_threads(model, needs, doubts);
    if (model.has_access && model.access_samples < kFewSamples) {
        doubts.push_back("The profile has too few samples (" + analysis::format_count(model.access_samples) +
                         ") to show how most objects are used. Profile a longer run.");
    }
    if (const double unnamed = unnamed_bytes(model); unnamed >= std::max(0.25 * model.totals.peak_bytes, 4.0 * kMiB)) {
        doubts.push_back(format_amount(unnamed) +
                         " of the heap comes from stripped code, which no rule can name. A rule by site holds for this "
                         "build only; with symbols, the advice would survive a rebuild.");
    }
    if (const double unreached = unreached_bytes(model); target.budgets.any() && unreached > model.host_peak_bytes) {
        doubts.push_back("Most memory is out of the budget's reach: about " + format_amount(unreached) + ", against " +
                         format_amount(model.host_peak_bytes) +
                         " in the profile's objects. Only options.rest can place it, and only as a whole.");
    }
    return doubts;
}

}  // namespace memplace::advisor
