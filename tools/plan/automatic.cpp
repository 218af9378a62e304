#include "tools/plan/automatic.h"

#include <unistd.h>

#include <algorithm>

#include "policy/base/error.h"
#include "policy/base/files.h"
#include "policy/base/text.h"
#include "policy/plan/shares.h"
#include "tools/plan/paths.h"

namespace memplace::tools {
namespace {

constexpr std::string_view kLearnedHeading =
    "# Learned by `memplace run --auto`. A site id holds only for the build that ran.\n\n";

std::size_t start_of_line(std::string_view text, unsigned line) {
    std::size_t start = 0;
    while (--line > 0) start = text.find('\n', start) + 1;
    return start;
}

}  // namespace

void add_last_rule(config::Policy& policy, const topology::Machine& machine) {
    if (policy.rules.size() == plan::kMaxRules)
        throw InputError(policy.path + " leaves no room for the rule of --auto");
    const bool has_peers = plan::ranks_on_host(plan::Environment(environ)).value_or(1) > 1;
    const std::string_view text = offers_choice(machine) || has_peers ? kAutomaticPolicy : config::kBuiltinPolicy;
    policy.rules.push_back(config::parse_policy(text, "").rules.front());
    policy.rules.back().line =
        std::max({policy.budgets.dram.line, policy.budgets.hbm.line, 1U});  // it can lack only those
    policy.rules.back().huge_pages = plan::HugePages::kAsSystem;  // the same for a pool, and no shortfall without them
}

void add_learning(const Settings& settings, const config::Policy& policy, plan::Builder& builder) {
    if (settings.learned.empty()) return;
    const auto deciding = std::ranges::find_if(policy.rules, &config::Place::decides, &config::Rule::place);
    if (!settings.automatic && deciding == policy.rules.end())
        throw InputError(R"(--learned writes what --auto decides; add that flag, or a rule with place = "auto")");

    // The learned rules go where they have been decided: after those of the user's that come first.
    const std::string own = policy.path.empty() ? "version = 1\n" : read_file(policy.path) + '\n';
    if (!policy.rules.empty() && own.find("[[", start_of_line(own, policy.rules.back().line)) == std::string::npos)
        throw InputError("--learned adds rules to " + policy.path + ", so each of its own must start with [[rule]]");
    const std::size_t cut = deciding == policy.rules.end() ? own.size() : start_of_line(own, deciding->line);
    const std::string_view built_in = config::kBuiltinPolicy.substr(config::kBuiltinPolicy.find("[[rule]]"));
    plan::Learning& learning = builder.plan().learning;
    builder.set(learning.path, output_pattern(settings.learned));
    builder.set(learning.before, own.substr(0, cut) + '\n' + std::string(kLearnedHeading));
    builder.set(learning.after, own.substr(cut) + std::string(settings.automatic ? built_in : ""));
}

}  // namespace memplace::tools
