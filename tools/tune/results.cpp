#include "tools/tune/results.h"

#include <algorithm>

#include "policy/base/text.h"
#include "profiler/analysis/table.h"
#include "profiler/analysis/wording.h"
#include "profiler/report/layout.h"

namespace memplace::tune {
namespace {

using report::fixed;

std::string median_time(std::vector<double> seconds) {
    if (seconds.empty()) return "";
    std::ranges::sort(seconds);
    const double median = (seconds[seconds.size() / 2] + seconds[(seconds.size() - 1) / 2]) / 2;
    return format_duration(analysis::whole(median * kSecond));
}

std::string remark(const Entrant& entrant, bool won) {
    if (!entrant.failure.empty()) return " (failed: " + entrant.failure + ')';
    if (entrant.outrun) return " (left early: clearly slower than another)";
    return won ? " (the winner)" : "";
}

}  // namespace

std::string results_table(const std::vector<Entrant>& entrants, const Verdict& verdict, const std::string& prefix) {
    analysis::Table table({"Runs", "Median", "Ratio", "95% interval", "Candidate"}, 4);
    for (std::size_t i = 0; i < entrants.size(); ++i) {
        const Entrant& entrant = entrants[i];
        const Ratio& ratio = verdict.ratios[i];
        const bool has_interval = i > 0 && entrant.seconds.size() >= kLeastRounds;
        table.add({std::to_string(entrant.seconds.size()), median_time(entrant.seconds),
                   entrant.seconds.empty() ? "" : fixed(ratio.value, 3),
                   has_interval ? fixed(ratio.low, 3) + " to " + fixed(ratio.high, 3) : "",
                   entrant.name + remark(entrant, verdict.winner == i)});
    }
    return table.text(prefix);
}

std::string conclusion(const std::vector<Entrant>& entrants, const Verdict& verdict) {
    const std::size_t rounds = entrants.front().seconds.size();
    const std::string counted = analysis::counted(static_cast<double>(rounds), "round");
    if (std::all_of(entrants.begin() + 1, entrants.end(), [](const Entrant& one) { return !one.failure.empty(); })) {
        return "No winner: every candidate failed.";
    }
    if (rounds < kLeastRounds) {
        return "No winner: the time ran out after " + counted + ", and it takes " + std::to_string(kLeastRounds) +
               " to judge the noise. Raise --time, or shorten the runs with --stop-after.";
    }
    if (!verdict.winner) {
        return "No winner: in " + counted + ", no candidate beat the plain run by more than the noise.";
    }
    std::string text = "The winner is " + in_quotes(entrants[*verdict.winner].name) + ", which took " +
                       fixed(100 * (1 - verdict.ratios[*verdict.winner].value), 1) +
                       "% less time than the plain run in " + counted + '.';
    std::vector<std::string> ties;
    ties.reserve(verdict.ties.size());
    for (const std::size_t i : verdict.ties) ties.push_back(in_quotes(entrants[i].name));
    return ties.empty() ? text : text + " Within the noise of it: " + join(ties, ", ") + '.';
}

}  // namespace memplace::tune
