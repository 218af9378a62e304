#include "profiler/advisor/advisor.h"

#include "profiler/advisor/policy_text.h"
#include "profiler/advisor/selection.h"
#include "profiler/advisor/tiers.h"

namespace memplace::advisor {

std::string advise(const analysis::Model& model, const Target& target) {
    std::vector<Rule> rules = select_rules(model);
    choose_tiers(model, target.machine, rules);
    return policy_text(model, rules, target.huge_pages);
}

}  // namespace memplace::advisor
