// memplace check: says what a policy would do on a machine and in a program, without running anything.

#include <unistd.h>

#include "policy/base/files.h"
#include "policy/base/text.h"
#include "policy/config/hidden_rules.h"
#include "policy/config/sources.h"
#include "tools/cli/commands.h"
#include "tools/cli/launch.h"
#include "tools/plan/binary_matches.h"

namespace memplace::cli {
namespace {

struct CheckArguments {
    std::string policy;
    std::string machine;
    std::string binary;
};

std::string describe_blocks(const config::Rule& rule) {
    std::string text = rule.lifetime == plan::Lifetime::kShort  ? "short-lived "
                       : rule.lifetime == plan::Lifetime::kLong ? "long-lived "
                                                                : "";
    text += config::describe_sources(config::sources_taken(rule));
    if (rule.min_size > 0) text += " from " + format_bytes(rule.min_size);
    if (rule.max_size != kUnlimited) text += " up to " + format_bytes(rule.max_size);
    if (rule.min_size == 0 && rule.max_size == kUnlimited) text += " of any size";
    return rule.ranks.empty() ? text : text + " in some ranks";
}

std::string describe_level(const plan::Level& level) {
    if (level.resource == plan::Resource::kDirectory) return "in pm_directory";
    if (level.nodes.empty()) return "where the kernel likes";
    return (level.nodes.size() == 1 ? "on node " : "on nodes ") + format_nodes(level.nodes);
}

std::string describe_options(const plan::Tiers& tiers) {
    std::string text;
    for (const auto& [resource, key] : {std::pair(plan::Resource::kHbm, "hbm_budget"),
                                        {plan::Resource::kDram, "dram_budget"},
                                        {plan::Resource::kDirectory, "pm_size"}}) {
        if (tiers.limits.of(resource) != kUnlimited)
            text += key + (": " + format_bytes(tiers.limits.of(resource))) + " for each host\n";
    }
    return tiers.rest.nodes.empty() ? text : text + "rest: " + describe_level(tiers.rest) + '\n';
}

std::string describe_place(const plan::Rule& rule) {
    const plan::Placement& placement = rule.placement;
    std::string text(rule.effective.view());
    const plan::Tiering& tiering = placement.tiering;
    if (tiering.has_account() || !placement.nodes.empty())
        text += ' ' + describe_level(tiering.has_account() ? tiering.levels[0] : plan::Level{.nodes = placement.nodes});
    if (tiering.budget != kUnlimited) text += " up to " + format_bytes(tiering.budget);
    for (std::size_t level = 1; level < tiering.levels.size(); ++level)
        text += ", then " + describe_level(tiering.levels[level]);
    if (placement.is_weighted()) text += ", by weights";
    if (placement.has_huge_pages_where_dense()) text += ", transparent huge pages where dense";
    if (placement.huge_pages == plan::HugePages::kAlways) text += ", transparent huge pages";
    if (!placement.zero) text += ", not zeroed";
    if (placement.has_reserved_pages()) text += ", reserved pages of " + format_bytes(placement.reserved_page);
    return placement.lock ? text + ", locked" : text;
}

std::string describe_match(const tools::SelectorMatch& match) {
    constexpr std::size_t kMostShown = 8;
    std::string text = "  " + match.key + ' ' + in_quotes(match.pattern);
    if (match.found.empty()) return text + " matches nothing: " + match.hint + '\n';
    text += match.key == "file" ? " matches code in:\n" : " matches:\n";
    std::size_t shown = 0;
    for (const std::string& name : match.found) {
        if (shown++ < kMostShown) text += "    " + name + '\n';
    }
    return shown > kMostShown ? text + "    and " + std::to_string(shown - kMostShown) + " more\n" : text;
}

int check(const CheckArguments& arguments) {
    const config::Policy policy = config::read_policy(arguments.policy);
    const topology::Machine machine = topology::load_machine(arguments.machine);
    const topology::Kernel kernel = arguments.machine.empty() ? config::probe_for(policy, machine) : topology::Kernel{};
    plan::Builder builder;
    const auto shortfalls = config::fit(policy, machine, kernel, builder);
    tools::add_lifetimes(policy, builder);

    std::vector<std::vector<tools::SelectorMatch>> matches(policy.rules.size());
    if (!arguments.binary.empty()) {
        const std::string on_path = find_program(arguments.binary);
        matches = tools::match_binary(
            policy, on_path.empty() || access(arguments.binary.c_str(), F_OK) == 0 ? arguments.binary : on_path);
    }
    std::string text = policy.rules.empty() ? policy.path + " has no rules\n" : "";
    text += describe_options(builder.plan().tiers);
    for (std::size_t i = 0; i < policy.rules.size(); ++i) {
        const config::Rule& rule = policy.rules[i];
        text += "rule " + in_quotes(rule.name) + ": " + describe_blocks(rule) + " -> " +
                describe_place(builder.plan().rules[i]) + '\n';
        for (const std::string& note : config::notes_on_sources(rule, builder.plan().rules[i]))
            text += "  " + note + '\n';
        for (const tools::SelectorMatch& match : matches[i]) text += describe_match(match);
        if (!arguments.binary.empty() && !rule.sites.empty())
            text += "  site ids can be checked only by a run: use run --dry-run\n";
    }
    write_file("", text);
    for (const std::string& warning : config::hidden_rules(policy)) say(warning);
    for (const config::Shortfall& shortfall : shortfalls) {
        const bool is_last = &shortfall == &shortfalls.back();
        say(config::describe(policy, {shortfall}) + (is_last ? config::suggest_nodes(policy, machine) : ""));
    }
    return shortfalls.empty() ? 0 : kExitBadInput;
}

}  // namespace

void add_check(Command& memplace) {
    const auto arguments = std::make_shared<CheckArguments>();
    Command command = memplace.subcommand("check", "Check a policy against a machine and a program");
    command.option("POLICY", arguments->policy, "The policy file").required();
    command.option("--machine", arguments->machine, "An hwloc description, in place of this machine").shown_as("XML");
    command.option("--binary", arguments->binary, "Say what each rule would match in this program").shown_as("FILE");
    command.action([arguments] { return check(*arguments); });
}

}  // namespace memplace::cli
