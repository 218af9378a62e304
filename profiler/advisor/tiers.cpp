#include "profiler/advisor/tiers.h"

#include <cmath>

#include "policy/base/error.h"
#include "policy/base/text.h"
#include "profiler/advisor/advisor.h"
#include "profiler/analysis/wording.h"

namespace memplace::advisor {
namespace {

using analysis::format_amount;
using analysis::Model;
using topology::Tier;

/// The rest of a tier is left to the system, and to the program's stacks and static data.
constexpr double kUsableShare = 0.8;

double capacity(const topology::Machine& machine, Tier tier) {
    double bytes = 0;
    for (const topology::MemoryNode& node : machine.nodes) {
        if (node.tier == tier) bytes += static_cast<double>(node.capacity);
    }
    return bytes;
}

}  // namespace

double Budget::on(const topology::Machine& machine, Tier tier) const {
    if (limit.fraction > 0 && machine.nodes_of(tier).empty())
        throw InputError("the machine has no " + name_of(tier) + " to take " + text + " of; give a size, or --machine");
    return static_cast<double>(limit.bytes) + limit.fraction * capacity(machine, tier);
}

std::vector<std::pair<Tier, Budget>> Budgets::by_tier() const {
    std::vector<std::pair<Tier, Budget>> given;
    if (hbm) given.emplace_back(Tier::kHbm, *hbm);
    if (dram) given.emplace_back(Tier::kDram, *dram);
    return given;
}

Budgets parse_budgets(const std::string& dram_budget, const std::vector<std::string>& budgets) {
    Budgets parsed;
    const auto set = [](std::optional<Budget>& budget, const std::string& flag, std::string_view value) {
        if (budget) throw InputError(flag + ": that tier has a budget already");
        const std::string text(trim(value));
        try {
            budget = {text, config::parse_limit(text)};
        } catch (const InputError& error) {
            throw InputError(flag + ": " + error.what());
        }
    };
    if (!dram_budget.empty()) set(parsed.dram, "--dram-budget", dram_budget);
    for (const std::string& budget : budgets) {
        const std::size_t equals = budget.find('=');
        const std::string tier = lower_case(trim(budget.substr(0, equals)));
        if (equals == std::string::npos || (tier != "dram" && tier != "hbm"))
            throw InputError("--budget takes dram=SIZE or hbm=SIZE, not " + in_quotes(budget) +
                             "; the slowest tier takes all that is left");
        set(tier == "dram" ? parsed.dram : parsed.hbm, "--budget " + tier, budget.substr(equals + 1));
    }
    return parsed;
}

Budgets budgets_by_capacity(const Model& model, const topology::Machine& machine) {
    const Budget usable{std::to_string(std::lround(100 * kUsableShare)) + '%', {.fraction = kUsableShare}};
    const double hbm = kUsableShare * capacity(machine, Tier::kHbm);
    const double dram = kUsableShare * capacity(machine, Tier::kDram);
    Budgets budgets;
    if (dram == 0 || model.host_peak_bytes <= hbm) return budgets;
    if (hbm > 0) budgets.hbm = usable;
    if (model.host_peak_bytes > hbm + dram && capacity(machine, Tier::kPm) > 0) budgets.dram = usable;
    return budgets;
}

void choose_tiers(const Target& target, Advice& advice) {
    if (capacity(target.machine, Tier::kDram) == 0) return;
    const double hbm = capacity(target.machine, Tier::kHbm);
    for (Rule& rule : advice.rules) {
        if (hbm > 0) {
            rule.tier = Tier::kHbm;
            rule.why_tier = "The whole heap fits in the " + format_amount(hbm) + " of HBM.";
        } else if (rule.kind == Rule::Kind::kTemporaries && capacity(target.machine, Tier::kPm) > 0) {
            rule.tier = Tier::kDram;
            rule.why_tier = "They are written anew each time, so they stay out of the slow tier.";
        }
    }
}

}  // namespace memplace::advisor
