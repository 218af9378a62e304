#include "profiler/report/verdict.h"

#include <algorithm>

#include "policy/base/text.h"
#include "profiler/analysis/table.h"
#include "profiler/analysis/wording.h"
#include "profiler/report/json.h"
#include "profiler/report/layout.h"

namespace memplace::report {
namespace {

using analysis::counted;
using analysis::format_amount;
using analysis::whole;

std::string name_ranks(const std::set<unsigned>& ranks) {
    return (ranks.size() > 1 ? "ranks " : "rank ") + format_numbers({ranks.begin(), ranks.end()});
}

std::string describe_run(const RunSummary& run) {
    const std::string hosts = run.hosts.size() == 1 ? *run.hosts.begin() : std::to_string(run.hosts.size()) + " hosts";
    return std::string(run.is_dry_run ? "Dry run" : "Placement") +
           (run.ranks.empty() ? "" : " of " + name_ranks(run.ranks)) + " on " + hosts +
           (run.files > 1 ? ", added up from " + std::to_string(run.files) + " summaries" : "");
}

/// "67% on 0 (dram), 33% on 2 (pm)". Nodes of one tier that hold the same share stand together.
std::string describe_nodes(const RunSummary& run, const RuleOutcome& rule) {
    if (rule.has_unknown_pages) return "the kernel does not say";
    const double all = rule.resident_bytes() + rule.directory_bytes;
    const auto differs = [&](const auto& node) { return node.second != run.tiers.begin()->second; };
    const bool has_tiers = std::ranges::any_of(run.tiers, differs);
    std::map<std::pair<std::string, std::string>, std::vector<unsigned>> alike;
    for (const auto& [node, bytes] : rule.bytes_by_node) {
        if (bytes == 0 || bytes < all / 2000) continue;
        const std::string tier = has_tiers && run.tiers.contains(node) ? " (" + run.tiers.at(node) + ')' : "";
        alike[{percent(bytes / all), tier}].push_back(node);
    }
    std::map<unsigned, std::string> by_first_node;
    for (const auto& [key, nodes] : alike) {
        by_first_node[nodes.front()] =
            key.first + (nodes.size() > 1 ? " on each of " : " on ") + format_numbers(nodes) + key.second;
    }
    std::vector<std::string> parts;
    parts.reserve(by_first_node.size() + 1);
    for (const auto& [node, part] : by_first_node) parts.push_back(part);
    if (rule.directory_bytes > 0) parts.push_back(percent(rule.directory_bytes / all) + " in pm_directory");
    return join(parts, ", ");
}

bool is_short_of_copies(const RunSummary& run, const RuleOutcome& rule) {
    return rule.requested == "replicate" && rule.has_sealed_nothing && rule.reasons.empty() && !run.is_dry_run;
}

const char* result_of(const RunSummary& run, const RuleOutcome& rule) {
    if (!rule.matched) return "never matched";
    if (run.is_dry_run) return "not placed";
    if (!rule.reasons.empty() || is_short_of_copies(run, rule)) return "not as asked";
    return rule.spilled_bytes > 0 ? "spilled" : "ok";
}

std::vector<std::string> cells_of(const RunSummary& run, const RuleOutcome& rule) {
    const auto amount = [](double bytes) { return whole(bytes) > 0 ? format_amount(bytes) : ""; };
    const auto share = [](const MeanShare& mean) { return mean.value() ? percent(*mean.value()) : ""; };
    const std::string effective = join({rule.effective.begin(), rule.effective.end()}, " or ");
    return {rule.name,
            effective == rule.requested || run.is_dry_run ? rule.requested : effective + ", not " + rule.requested,
            result_of(run, rule),
            amount(rule.bytes),
            amount(rule.resident_bytes() + rule.directory_bytes),
            share(rule.local),
            share(rule.fast),
            amount(rule.spilled_bytes),
            amount(rule.moved_bytes),
            amount(rule.saved_bytes),
            describe_nodes(run, rule)};
}

void drop_empty_columns(Verdict& verdict) {
    for (std::size_t column = verdict.columns.size(); column-- > 0;) {
        if (std::ranges::all_of(verdict.rows, [&](const auto& row) { return row[column].empty(); })) {
            const auto offset = static_cast<std::ptrdiff_t>(column);
            verdict.columns.erase(verdict.columns.begin() + offset);
            for (std::vector<std::string>& row : verdict.rows) row.erase(row.begin() + offset);
        }
    }
}

std::vector<std::string> troubles_of(const RunSummary& run) {
    std::map<std::string, std::vector<std::string>> rules_by_cause;
    for (const RuleOutcome& rule : run.rules) {
        const auto add = [&](const std::string& cause) { rules_by_cause[cause].push_back(in_quotes(rule.name)); };
        for (const auto& [reason, ranks] : rule.reasons) {
            // The first reason of a dry run is that it is one, which the heading says.
            const std::size_t first_end = reason.find("; ");
            if (run.is_dry_run && first_end == std::string::npos) continue;
            add(reason.substr(run.is_dry_run ? first_end + 2 : 0) +
                (ranks.empty() || ranks == run.ranks ? "" : " (in " + name_ranks(ranks) + ')'));
        }
        if (is_short_of_copies(run, rule)) add("nothing was copied, since no data lay unwritten for long enough");
    }
    std::vector<std::string> troubles;
    if (run.mixes_runs) troubles.emplace_back("these summaries are not all of one run, or one is given twice");
    if (!run.is_complete) troubles.emplace_back("a process was killed or still runs, so its last moments are missing");
    for (const auto& [cause, rules] : rules_by_cause)
        troubles.push_back((rules.size() > 1 ? "rules " : "rule ") + join(rules, ", ") + ": " + cause);
    return troubles;
}

std::vector<std::string> notes_on(const RunSummary& run) {
    constexpr std::size_t kMostDecisions = 10;
    std::vector<std::string> notes;
    for (const RuleOutcome& rule : run.rules) {
        std::vector<RuleOutcome::Decision> largest = rule.decisions;
        std::ranges::stable_sort(largest, {}, [](const RuleOutcome::Decision& decision) {
            return std::pair(decision.leaves_alone(), -decision.bytes);
        });
        largest.resize(std::min(largest.size(), kMostDecisions));
        for (const RuleOutcome::Decision& decision : largest) {
            const std::string object = decision.object + " (" + format_amount(decision.bytes) + ')';
            notes.push_back(decision.leaves_alone()
                                ? "Left " + object + " alone: " + decision.why
                                : "Chose " + decision.place + " for " + object + ": " + decision.why);
        }
        if (const std::size_t more = rule.decisions.size() - largest.size(); more > 0)
            notes.push_back("The summary has " + counted(static_cast<double>(more), "more decision") + '.');
    }
    if (std::ranges::any_of(run.rules, [](const RuleOutcome& rule) { return rule.saved_bytes > 0; }))
        notes.emplace_back("Resident counts a shared page in each process, and Saved is what the sharing spares.");
    if (run.has_sampled_pages) notes.emplace_back("The pages of large processes are estimated from a sample.");
    if (run.rules.empty()) notes.emplace_back("The run had no rules.");
    return notes;
}

Json rule_json(const RunSummary& run, const RuleOutcome& rule) {
    const auto share = [](const MeanShare& mean) { return mean.value() ? Json(*mean.value()) : Json(); };
    Json by_node = rule.has_unknown_pages ? Json() : Json::object();
    for (const auto& [node, bytes] : rule.bytes_by_node) by_node[std::to_string(node)] = whole(bytes);
    Json by_tier = Json::object();
    for (const auto& [tier, bytes] : rule.bytes_by_tier) by_tier[tier] = whole(bytes);
    return {{"name", rule.name},
            {"requested", rule.requested},
            {"effective", rule.effective},
            {"result", result_of(run, rule)},
            {"blocks", whole(rule.blocks)},
            {"bytes", whole(rule.bytes)},
            {"resident_bytes", whole(rule.resident_bytes())},
            {"bytes_by_node", by_node},
            {"bytes_by_tier", by_tier},
            {"local_share", share(rule.local)},
            {"fast_share", share(rule.fast)},
            {"spilled_bytes", whole(rule.spilled_bytes)},
            {"moved_bytes", whole(rule.moved_bytes)},
            {"saved_bytes", whole(rule.saved_bytes)}};
}

}  // namespace

Verdict verdict_on(const RunSummary& run) {
    Verdict verdict{.heading = describe_run(run),
                    .columns = {"Rule", "Place", "Result", "Allocated", "Resident", "Local", "Fast", "Spilled", "Moved",
                                "Saved", "Nodes"},
                    .troubles = troubles_of(run),
                    .notes = notes_on(run)};
    for (const RuleOutcome& rule : run.rules) verdict.rows.push_back(cells_of(run, rule));
    drop_empty_columns(verdict);
    return verdict;
}

std::string verdict_text(const RunSummary& run, const std::string& prefix) {
    const Verdict verdict = verdict_on(run);
    std::string text = prefix + analysis::printable(verdict.heading) + '\n';
    analysis::Table table(verdict.columns);
    for (const std::vector<std::string>& row : verdict.rows) table.add(row);
    if (!verdict.rows.empty()) text += table.text(prefix);
    for (const std::string& trouble : verdict.troubles)
        text += analysis::wrapped(trouble, prefix + "! ", prefix + "  ");
    for (const std::string& note : verdict.notes) text += analysis::wrapped(note, prefix + "- ", prefix + "  ");
    return text;
}

Json placement_json(const RunSummary& run) {
    return {{"version", 1},
            {"summaries", run.files},
            {"ranks", run.ranks},
            {"hosts", run.hosts},
            {"complete", run.is_complete},
            {"troubles", troubles_of(run)},
            {"rules", list_of(run.rules, [&](const RuleOutcome& rule) { return rule_json(run, rule); })}};
}

std::string verdict_json(const RunSummary& run) {
    return placement_json(run).dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace memplace::report
