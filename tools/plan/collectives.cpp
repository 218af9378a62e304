// Puts the policy's [collectives] table, and this machine's domains, into the plan.

#include "policy/topology/domains.h"
#include "tools/plan/compile.h"

namespace memplace::tools {

void add_collectives(const config::Policy& policy, plan::Builder& builder) {
    plan::Collectives& part = builder.plan().collectives;
    part.enabled = true;
    part.degree = policy.collectives.degree;
    part.probation = policy.collectives.probation;
    for (std::size_t at = 0; at < part.choices.size(); ++at)
        builder.set(part.choices[at], policy.collectives.choices[at]);
    builder.set(part.cpus, topology::load_domains("").by_cpu);
}

}  // namespace memplace::tools
