#include "profiler/advisor/advisor.h"

#include <algorithm>

#include "policy/topology/kernel.h"
#include "profiler/advisor/budget_advice.h"
#include "profiler/advisor/doubts.h"
#include "profiler/advisor/policy_text.h"
#include "profiler/advisor/pruning.h"
#include "profiler/advisor/selection.h"
#include "profiler/advisor/tiers.h"
#include "profiler/analysis/wording.h"

namespace memplace::advisor {
namespace {

/// Objects are left out or share a rule until the policy is no longer than this.
constexpr std::ptrdiff_t kMostLines = 100;

Advice advise_without_budgets(const analysis::Model& model, const Target& target, const Needs& needs, Matcher& matcher,
                              Rules which, std::size_t most_objects) {
    Advice advice = select_rules(model, needs, matcher, most_objects);
    choose_tiers(target, advice);
    if (which == Rules::kThatChangeSomething) prune(model, needs, matcher, advice);
    return advice;
}

}  // namespace

Target target_for(const std::string& machine_xml) {
    return {.machine = topology::load_machine(machine_xml),
            .huge_pages = !machine_xml.empty() || topology::probe_kernel().transparent_huge_pages,
            .is_described = !machine_xml.empty()};
}

Advised advise_in_full(const analysis::Model& model, Target target, Rules which) {
    std::vector<std::string> notes;
    if (!target.budgets.any()) {
        target.budgets = budgets_by_capacity(model, target.machine);
        if (target.budgets.any()) {
            notes.push_back("A host's heap of " + analysis::format_amount(model.host_peak_bytes) +
                            " is too large for the fastest memory, so that has a budget.");
        }
    }
    const Needs needs(model, target);
    Matcher matcher(model);
    Advised advised{.doubts = doubts_about(model, target, needs)};
    notes.insert(notes.begin(), advised.doubts.begin(), advised.doubts.end());
    for (const std::size_t most_objects : {24U, 16U, 12U, 10U, 8U, 7U, 6U, 5U, 4U, 3U}) {
        Advice advice = target.budgets.any()
                            ? advise_within_budgets(model, target, needs, matcher, most_objects)
                            : advise_without_budgets(model, target, needs, matcher, which, most_objects);
        advice.notes.insert(advice.notes.begin(), notes.begin(), notes.end());
        advised.policy = policy_text(model, advice, target.huge_pages);
        advised.prediction = advice.prediction;
        if (std::ranges::count(advised.policy, '\n') <= kMostLines) break;
    }
    return advised;
}

}  // namespace memplace::advisor
