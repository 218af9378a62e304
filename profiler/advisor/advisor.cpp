#include "profiler/advisor/advisor.h"

#include "policy/topology/kernel.h"
#include "profiler/advisor/budget_advice.h"
#include "profiler/advisor/policy_text.h"
#include "profiler/advisor/pruning.h"
#include "profiler/advisor/selection.h"
#include "profiler/advisor/tiers.h"

namespace memplace::advisor {

Target target_for(const std::string& machine_xml) {
    return {.machine = topology::load_machine(machine_xml),
            .huge_pages = !machine_xml.empty() || topology::probe_kernel().transparent_huge_pages,
            .is_described = !machine_xml.empty()};
}

std::string advise(const analysis::Model& model, const Target& target, Rules which) {
    const Needs needs(model, target);
    if (target.budgets.any()) return policy_text(model, advise_within_budgets(model, target, needs), target.huge_pages);
    Advice advice{.rules = select_rules(model, needs)};
    if (!model.has_access && (needs.has_threads_on_several_nodes() || ranks_on_a_host(model) > 1)) {
        advice.notes.emplace_back(
            "The profile does not say who reads and writes what, so nothing is replicated or interleaved. For that, "
            "make it with \"memplace profile --access\".");
    }
    if (!needs.unseen_writer().empty() && (needs.has_threads_on_several_nodes() || ranks_on_a_host(model) > 1)) {
        advice.notes.push_back("Nothing is replicated, since " + needs.unseen_writer() + '.');
    }
    choose_tiers(model, target, advice);
    if (which == Rules::kThatChangeSomething) prune(model, needs, advice);
    return policy_text(model, advice, target.huge_pages);
}

}  // namespace memplace::advisor
