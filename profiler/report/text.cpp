#include "policy/base/text.h"

#include <algorithm>
#include <array>

#include "policy/match/glob.h"
#include "policy/match/rules.h"
#include "profiler/advisor/usage.h"
#include "profiler/analysis/summary.h"
#include "profiler/analysis/table.h"
#include "profiler/analysis/wording.h"
#include "profiler/analysis/wrappers.h"
#include "profiler/report/course.h"
#include "profiler/report/diff.h"
#include "profiler/report/findings.h"
#include "profiler/report/layout.h"
#include "profiler/report/ranks.h"
#include "profiler/report/report.h"

namespace memplace::report {
namespace {

using analysis::counted;
using analysis::format_amount;
using analysis::Group;
using analysis::Model;
using analysis::printable;
using analysis::Site;
using analysis::wrapped;

constexpr std::size_t kMostGroups = 25;
constexpr std::size_t kMostStacks = 10;
constexpr std::size_t kFramesShown = 5;
constexpr double kLeastWeight = 0.001;

std::string heading(const Model& model) {
    std::string text = wrapped(model.command, "Command  ", "         ");
    text += wrapped(describe_processes(model), "Run      ", "         ");
    text += "Heap     " + format_amount(model.totals.peak_bytes) + " at its peak; " +
            format_amount(model.totals.bytes) + " allocated in " + counted(model.totals.allocations, "block") +
            (model.exact ? "\n" : " (small ones are sampled)\n");
    text += wrapped(describe_iterations(model), "Loop     ", "         ");
    for (const std::string& warning : model.warnings) text += wrapped(warning, "Warning  ", "         ");
    return text;
}

std::string findings_list(const Model& model) {
    std::string text;
    for (const Finding& finding : findings_of(model)) {
        const char* mark = finding.level == Finding::Level::kWarning ? "  ! " : "  - ";
        text += wrapped(trim(finding.title + ' ' + finding.text), mark, "    ");
        for (const auto& [amount, function] : finding.sources) {
            constexpr std::size_t kAmountEnds = 16;
            text.append(kAmountEnds - std::min(amount.size(), kAmountEnds), ' ').append(amount) +=
                "  " + printable(function) + '\n';
        }
    }
    return text.empty() ? "" : "\nFindings\n" + text;
}

/// Numbers stand to the right of their columns, and the last two cells are words.
std::string table_row(const std::array<std::string, 6>& cells) {
    constexpr std::array<std::size_t, 4> kWidths{9, 11, 13, 11};
    std::string row;
    for (std::size_t i = 0; i < kWidths.size(); ++i) {
        row += std::string(kWidths[i] - std::min(cells[i].size(), kWidths[i] - 1), ' ') + cells[i];
    }
    return row + "  " + cells[4] + std::string(7 - cells[4].size(), ' ') + printable(cells[5]) + '\n';
}

std::string table_row(const analysis::Totals& totals, const std::string& life, const std::string& label) {
    return table_row({format_amount(totals.peak_bytes), format_amount(totals.bytes),
                      analysis::format_count(totals.allocations), format_amount(totals.bytes / totals.allocations),
                      life, label});
}

std::string function_table(const Model& model, const std::vector<Group>& shown, const std::vector<const Site*>& rest) {
    std::string text = '\n' + table_row({"Peak", "Allocated", "Blocks", "Mean size", "Life", "Function"});
    for (const Group& group : shown) text += table_row(group.totals, group.short_lived ? "short" : "long", group.label);
    if (!rest.empty()) {
        text += table_row(model.sum(rest), "", '(' + counted(static_cast<double>(rest.size()), "other site") + ')');
    }
    return text + '\n' + describe_short_life(model) + " A function's peak is the sum of its sites' peaks.\n";
}

std::string access_table(const Model& model, const std::vector<Group>& groups) {
    if (!model.has_access) return "";
    std::vector<std::pair<analysis::Access, const Group*>> used;
    double samples = 0;
    for (const Group& group : groups) {
        const analysis::Access access = advisor::access_of(group.sites);
        if (advisor::samples_in(access) > 0) used.emplace_back(access, &group);
        samples += advisor::samples_in(access);
    }
    std::string title = "\nAccess: " + analysis::format_count(samples) + " of " +
                        counted(model.access_samples, "sample") + " found heap blocks in use after their first fill\n";
    if (used.empty()) return title;
    std::ranges::stable_sort(used, std::greater(), [](const auto& one) { return advisor::samples_in(one.first); });
    used.resize(std::min(used.size(), kMostStacks));
    analysis::Table table({"Reads", "Writes", "Threads", "Nodes", "Remote", "Use", "Function"}, 5);
    for (const auto& [access, group] : used) {
        table.add({analysis::format_count(access.reads), analysis::format_count(access.writes),
                   std::to_string(access.threads), format_nodes(access.nodes),
                   access.remote_share ? percent(*access.remote_share) : "", advisor::use_in_a_word(access),
                   group->label + (group->short_lived ? " (short-lived)" : "")});
    }
    return title + table.text("  ");
}

/// The whole heap, and the functions by which the fullest rank most exceeds the mean.
std::string rank_table(const Model& model, const std::vector<Group>& groups) {
    constexpr std::size_t kMostUneven = 6;
    if (model.ranks.size() < 2) return "";
    std::vector<std::pair<Balance, std::string>> rows;
    const Balance all = balance_of(model);
    const auto excess = [](const auto& row) { return row.first.most - row.first.mean; };
    for (const Group& group : groups) {
        rows.emplace_back(balance_of(model, group.sites), group.label);
        if (excess(rows.back()) <= kLeastWeight * all.mean) rows.pop_back();
    }
    std::ranges::stable_sort(rows, std::greater(), excess);
    rows.resize(std::min(rows.size(), kMostUneven));
    rows.emplace(rows.begin(), all, "(the whole heap)");
    analysis::Table table({"Least", "Mean", "Most", "In rank", "Imbalance", "Function"}, 5);
    for (const auto& [balance, label] : rows) {
        table.add({format_amount(balance.least), format_amount(balance.mean), format_amount(balance.most),
                   std::to_string(balance.fullest_rank), fixed(balance.imbalance(), 2), label});
    }
    return "\nPeaks by rank\n" + table.text("  ");
}

std::string source_of(const symbols::Location& location) {
    if (location.file.empty()) return "";
    return "  " + std::string(match::base_name(location.file)) + ':' + std::to_string(location.line);
}

/// From the site's function outwards. The wrappers before it say little.
std::string stack_lines(const Model& model, const Site& site) {
    std::string text;
    for (std::size_t depth = site.origin, shown = 0; depth < site.stack().size() && shown < kFramesShown; ++depth) {
        const analysis::Frame& frame = model.frames[site.stack()[depth]];
        if (depth >= site.identity_depth && match::names_module("libc", frame.module)) break;  // before main
        if (depth > site.origin && match::is_thread_runtime(frame.module)) continue;
        ++shown;
        for (const symbols::Location& inlined : frame.call.inlined) {
            if (analysis::is_listed_wrapper(inlined.function)) continue;
            text += "      " + printable(inlined.function + source_of(inlined)) + " (inlined)\n";
        }
        const bool needs_module = frame.call.location.file.empty() && !frame.call.location.function.empty();
        const std::string module = needs_module ? "  in " + std::string(match::base_name(frame.module)) : "";
        text += "      " + printable(frame.name() + source_of(frame.call.location) + module) + '\n';
    }
    return text;
}

std::string site_entry(const Model& model, const Group& group) {
    const Site& site =
        **std::ranges::max_element(group.sites, {}, [&](const Site* member) { return weight(model, member->totals); });
    const std::string others =
        group.sites.size() > 1 ? ", the largest of " + std::to_string(group.sites.size()) : std::string();
    const std::string ranks = site.ranks != model.ranks ? "; only in ranks " + format_numbers(site.ranks) : "";
    return '\n' + printable(group.label) + ": site " + format_site_id(site.id) + others + '\n' +
           wrapped(describe_blocks(site.totals) + "; peak " + format_amount(site.totals.peak_bytes) + "; " +
                       describe_life(site.totals) + ranks,
                   "  ", "  ") +
           stack_lines(model, site);
}

}  // namespace

std::string text_report(const Model& model, const Options& options) {
    if (options.baseline != nullptr) return diff_text(*options.baseline, model);
    if (model.sites.empty()) return heading(model) + "\nNo allocation was recorded.\n";
    std::vector<Group> shown;
    std::vector<const Site*> rest;
    const std::vector<Group> groups = groups_of(model);
    for (const Group& group : groups) {
        if (shown.size() < kMostGroups && weight(model, group.totals) >= kLeastWeight) {
            shown.push_back(group);
        } else {
            rest.insert(rest.end(), group.sites.begin(), group.sites.end());
        }
    }
    std::string text = heading(model) + findings_list(model) + function_table(model, shown, rest) +
                       access_table(model, groups) + rank_table(model, groups) + iteration_table(model) +
                       size_table(model) + phase_table(model);
    for (std::size_t i = 0; i < std::min(shown.size(), kMostStacks); ++i) text += site_entry(model, shown[i]);
    return text + "\nWith --format html or json, the report has every site and its whole stack.\n";
}

}  // namespace memplace::report
