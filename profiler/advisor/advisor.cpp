#include "profiler/advisor/advisor.h"

#include "profiler/advisor/policy_text.h"
#include "profiler/advisor/selection.h"
#include "profiler/advisor/tiers.h"

namespace memplace::advisor {

std::string advise(const analysis::Model& model, const Target& target) {
    Advice advice{.rules = select_rules(model)};
    choose_tiers(model, target, advice);
    return policy_text(model, advice, target.huge_pages);
}

}  // namespace memplace::advisor
