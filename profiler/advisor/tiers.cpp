#include "profiler/advisor/tiers.h"

#include <algorithm>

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

double peak_on_a_host(const Model& model, const Rule& rule) {
    const double peak = model.sum(rule.own).peak_bytes + model.sum(rule.others).peak_bytes;
    return peak * model.host_peak_bytes / std::max(model.totals.peak_bytes, 1.0);
}

void assign(Rule& rule, Tier tier, const std::string& why) {
    rule.tier = tier;
    rule.why_tier = why;
}

void fill_hbm(const Model& model, double hbm, std::vector<Rule>& rules) {
    double room = kUsableShare * hbm;
    const bool all_fits = model.host_peak_bytes <= room;
    for (Rule& rule : rules) {
        if (all_fits) {
            assign(rule, Tier::kHbm, "The whole heap fits in the " + format_amount(hbm) + " of HBM.");
        } else if (rule.kind == Rule::Kind::kTemporaries && peak_on_a_host(model, rule) <= room) {
            room -= peak_on_a_host(model, rule);
            assign(rule, Tier::kHbm,
                   "They are written anew each time, and fit in the " + format_amount(hbm) + " of HBM.");
        }
    }
}

/// Left alone, the kernel would send to the slow tier whatever comes last, which is the temporaries.
void spare_dram(const Model& model, double dram, std::vector<Rule>& rules) {
    double excess = model.host_peak_bytes - kUsableShare * dram;
    std::vector<Rule*> long_lived;
    for (Rule& rule : rules) {
        if (rule.tier) {
            excess -= peak_on_a_host(model, rule);
        } else if (rule.kind == Rule::Kind::kTemporaries) {
            assign(rule, Tier::kDram, "They are written anew each time, so they stay out of the slow tier.");
        } else if (rule.kind == Rule::Kind::kLongLived) {
            long_lived.push_back(&rule);
        }
    }
    std::ranges::stable_sort(long_lived, {}, [&](const Rule* rule) { return peak_on_a_host(model, *rule); });
    while (excess > 0 && !long_lived.empty()) {
        // The smallest that makes enough room, or else the largest.
        const auto chosen = std::find_if(long_lived.begin(), long_lived.end() - 1,
                                         [&](const Rule* rule) { return peak_on_a_host(model, *rule) >= excess; });
        excess -= peak_on_a_host(model, **chosen);
        assign(**chosen, Tier::kPm,
               "A host's heap of " + format_amount(model.host_peak_bytes) + " leaves too little of its " +
                   format_amount(dram) + " of DRAM, so these make room. They were chosen by size, not by use.");
        long_lived.erase(chosen);
    }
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

void choose_tiers(const Model& model, const Target& target, Advice& advice) {
    const topology::Machine& machine = target.machine;
    std::vector<Rule>& rules = advice.rules;
    const double dram = capacity(machine, Tier::kDram);
    if (dram == 0) return;
    if (const double hbm = capacity(machine, Tier::kHbm); hbm > 0) fill_hbm(model, hbm, rules);
    if (capacity(machine, Tier::kPm) > 0) spare_dram(model, dram, rules);
}

}  // namespace memplace::advisor
