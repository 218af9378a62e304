// A made-up simulation, made-up machines, and the advice for them as the policy reader sees it. For tests.
#pragma once

#include <map>

#include "policy/base/text.h"
#include "policy/config/places.h"
#include "policy/config/policy.h"
#include "profiler/advisor/advisor.h"
#include "profiler/analysis/made_up_profile.h"

namespace memplace::advisor {

using analysis::Blocks;
using analysis::MadeUpProfile;
using topology::Tier;

inline constexpr Blocks kFields{10, 10 * kMiB};
inline constexpr Blocks kParticles{1500, 44 * kKiB};
inline constexpr Blocks kScratch{100, 4 * kMiB, kMillisecond, 2};

inline Target machine_with(const std::map<Tier, Bytes>& tiers = {{Tier::kDram, 64 * kGiB}}) {
    Target target;
    for (const auto& [tier, capacity] : tiers) target.machine.nodes.push_back({.capacity = capacity, .tier = tier});
    return target;
}

/// The advice with a rule for each object, as the policy reader sees it.
inline std::vector<config::Rule> rules_for(const MadeUpProfile& made, const Target& target = machine_with()) {
    return config::parse_policy(advise(made.model(), target, Rules::kForEachObject), "advice.toml").rules;
}

/// Each rule as "functions: place".
inline std::vector<std::string> outline(const MadeUpProfile& made, const Target& target = machine_with()) {
    std::vector<std::string> lines;
    for (const config::Rule& rule : rules_for(made, target)) {
        const std::string tier = rule.nodes.tier ? " in " + name_of(*rule.nodes.tier) : "";
        lines.push_back(join(rule.functions, " ") + ": " + std::string(rule.place->name) + tier);
    }
    return lines;
}

inline MadeUpProfile simulation() {
    MadeUpProfile made;
    made.allocate({"fields", "main#1"}, {kFields});
    made.allocate({"particles", "main#2"}, {kParticles});
    made.allocate({"filter", "main#3"}, {kScratch});
    made.allocate({"exchange", "main#4"}, {{50, 4 * kMiB, kMillisecond, 1}});
    made.allocate({"log", "main#5"}, {{1, 200 * kKiB}});
    return made;
}

}  // namespace memplace::advisor
