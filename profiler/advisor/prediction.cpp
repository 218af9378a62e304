#include "profiler/advisor/prediction.h"

#include <algorithm>
#include <cmath>

#include "policy/base/text.h"
#include "profiler/advisor/doubts.h"
#include "profiler/analysis/table.h"
#include "profiler/analysis/wording.h"

namespace memplace::advisor {

using analysis::format_amount;
using topology::Tier;

std::string title_of(Tier tier) {
    return tier == Tier::kHbm ? "HBM" : tier == Tier::kDram ? "DRAM" : "the slow tier";
}

std::string rough_percent(double share) {
    return share > 0 && share < 0.005 ? "under 1%" : std::to_string(std::lround(100 * share)) + '%';
}

void predict(const analysis::Model& model, std::span<const Object> ranked, const FastTier& fast, Advice& advice) {
    const double of_objects = stalls_of(ranked);
    if (of_objects == 0) {
        advice.notes.emplace_back(
            "The profile has no samples of accesses, so nothing is predicted, and temporaries and then smaller objects "
            "come first. Make it with \"memplace profile --access\".");
        advice.prediction = analysis::wrapped(advice.notes.back(), "", "");
        return;
    }
    // What no rule reaches stays in DRAM.
    const double all = std::max(model.stalls.total(), of_objects);
    const double unreached = all - of_objects;
    const auto share = [&](double served) {
        return rough_percent((served + (fast.tier == Tier::kDram ? unreached : 0)) / all);
    };
    const std::string heading = "Predicted share of the waiting for memory that " + title_of(fast.tier) +
                                " serves with static placement (an estimate from " +
                                analysis::counted(model.access_samples, "sample") + "):";
    const std::string caveat =
        "That includes the " + rough_percent(unreached / all) + " spent on about " +
        format_amount(unreached_bytes(model)) +
        " that no rule reaches, which stay in DRAM beyond any budget. It leaves out the start-up, "
        "reads that hit a cache, and the kernel's own memory.";

    const double heap = std::max(model.host_peak_bytes, 1.0);
    std::vector<double> budgets{fast.budget};
    for (const double part : {0.05, 0.1, 0.25, 0.5, 0.75, 1.0}) {
        if (std::abs(part - fast.budget / heap) > 0.005) budgets.push_back(part * heap);
    }
    std::ranges::sort(budgets);
    analysis::Table table({"budget", "of the heap", "served"}, 2);
    std::vector<std::string> others;
    std::string at_this_budget;
    for (const double budget : budgets) {
        const bool is_this = budget == fast.budget;
        const std::string served =
            is_this ? share(fast.served) + " (this budget)" : share(share_served(ranked, budget) * of_objects);
        table.add({format_amount(budget), rough_percent(budget / heap), served});
        if (is_this)
            at_this_budget = format_amount(budget) + ", " + rough_percent(budget / heap) + " of the heap: " + served;
        if (!is_this) others.push_back(format_amount(budget) + ": " + served);
    }
    advice.notes.insert(advice.notes.end(), {heading, "- " + at_this_budget, "- " + join(others, "; "), caveat});
    advice.prediction = analysis::wrapped(heading, "", "") + table.text("     ") + analysis::wrapped(caveat, "", "");
}

}  // namespace memplace::advisor
