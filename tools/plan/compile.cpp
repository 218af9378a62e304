#include "tools/plan/compile.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "policy/base/error.h"
#include "policy/base/text.h"
#include "policy/config/policy.h"
#include "policy/plan/environment.h"
#include "policy/plan/variables.h"
#include "policy/topology/domains.h"
#include "policy/topology/kernel.h"
#include "profiler/analysis/digest.h"
#include "profiler/analysis/lifetime.h"
#include "tools/plan/automatic.h"
#include "tools/plan/pace.h"
#include "tools/plan/paths.h"

namespace memplace::tools {
namespace {

config::Policy policy_for(const Settings& settings) {
    if (!settings.policy.empty()) return config::read_policy(settings.policy);
    // A profile is of the program as it is.
    return config::parse_policy(settings.profile.empty() && !settings.automatic ? config::kBuiltinPolicy : "", "");
}

std::uint64_t origin_here() {
    utsname names{};
    uname(&names);
    return plan::Environment(environ).origin(names.nodename);
}

Bytes memory_limit() {
    const auto of_host = static_cast<Bytes>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    return std::min(of_host, topology::probe_capacity({}, "").cgroup_limit);
}

/// A policy that needs no machine must still run where none can be loaded. Its summary then names no tiers.
void add_summary_nodes(const config::Policy& policy, topology::Machine machine, plan::Builder& builder) try {
    if (machine.nodes.empty()) machine = topology::load_machine("");
    for (const auto& [tier, members] : policy.tiers) machine.override_tier(tier, members);
    plan::SummaryNode* planned = builder.extend(builder.plan().summary_nodes, machine.nodes.size()).data();
    for (const topology::MemoryNode& node : machine.nodes) {
        planned->id = node.id;
        builder.set(planned->tier, name_of(node.tier));
        builder.set(planned++->cpus, node.cpus);
    }
} catch (const InputError&) {
    return;
}

bool is_first_to_compile(const plan::Plan& plan) {
    const plan::Environment environment(environ);
    // In place of a plan that is too long to hand down, its origin is.
    return environment.is_first_rank() && environment.get(plan::kPlanVariable) != std::to_string(plan.origin);
}

}  // namespace

void add_lifetimes(const config::Policy& policy, plan::Builder& builder) {
    if (policy.profile.empty()) return;
    std::vector<SiteId> short_lived;
    std::vector<SiteId> long_lived;
    try {
        read::Profile profile = analysis::load(policy.profile);
        if (!profile.skipped.empty()) throw InputError(profile.skipped.front());  // its sites would be misplaced
        for (const auto& [id, is_short] : analysis::short_lived_sites(std::move(profile))) {
            (is_short ? short_lived : long_lived).push_back(id);
        }
    } catch (const InputError& error) {
        throw InputError(policy.where(policy.profile_line) + ": " + error.what());
    }
    builder.set(builder.plan().short_lived, short_lived);
    builder.set(builder.plan().long_lived, long_lived);
}

std::string compile(const Settings& settings, plan::Builder& builder) {
    config::Policy policy = policy_for(settings);
    const topology::Machine machine =
        config::needs_machine(policy) || settings.automatic ? topology::load_machine("") : topology::Machine{};
    add_learning(settings, policy, builder);
    if (settings.automatic) add_last_rule(policy, machine);
    const std::vector<config::Shortfall> shortfalls =
        config::fit(policy, machine, config::probe_for(policy, machine), builder);
    add_lifetimes(policy, builder);
    add_pace(settings, policy, builder);
    if (settings.collectives) add_collectives(policy, builder);

    plan::Plan& plan = builder.plan();
    plan.origin = origin_here();
    plan.strict = settings.strict;
    plan.dry_run = settings.dry_run;
    plan.verbose = settings.verbose;
    if (settings.verbose || !settings.summary.empty()) add_summary_nodes(policy, machine, builder);
    plan.exact = settings.exact;
    plan.samples_access = settings.access;
    if (!settings.profile.empty()) plan.memory_limit = memory_limit();
    builder.set(plan.summary_path, output_pattern(settings.summary));
    builder.set(plan.profile_directory, output_pattern(settings.profile));
    if (!settings.ranks.empty()) builder.set(plan.profiled_ranks, parse_intervals(settings.ranks));

    const bool is_for_collectives = settings.collectives && policy.collectives != config::Collectives{};
    if (policy.rules.empty() && policy.budgets.rest == nullptr && !policy.path.empty() && !is_for_collectives &&
        is_first_to_compile(plan)) {
        return policy.path + " has no rules, so nothing is placed";
    }
    // The built-in policy asks only for what the machine happens to have. The summary still gives the reason.
    if (shortfalls.empty() || policy.path.empty()) return "";
    if (settings.strict)
        throw InputError(config::describe(policy, shortfalls) + config::suggest_nodes(policy, machine) +
                         "; stopping, as --strict asks");
    return is_first_to_compile(plan) ? config::describe(policy, shortfalls) : "";
}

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
