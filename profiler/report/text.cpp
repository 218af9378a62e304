#include "policy/base/text.h"

#include <algorithm>
#include <array>

#include "policy/match/glob.h"
#include "policy/match/rules.h"
#include "profiler/advisor/usage.h"
#include "profiler/analysis/summary.h"
#include "profiler/analysis/table.h"
#include "profiler/analysis/together.h"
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
    analysis::Totals beyond;
    for (const Site& site : model.sites) {
        if (site.source != plan::Source::kHeap) beyond += site.totals;
    }
    text += "Heap     " + format_amount(model.totals.peak_bytes - model.beyond_heap_bytes) + " at its peak; " +
            format_amount(model.totals.bytes - beyond.bytes) + " allocated in " +
            counted(model.totals.allocations - beyond.allocations, "block") +
            (model.exact ? "\n" : " (small ones are sampled)\n");
    if (beyond.allocations > 0) {
        text += "Beyond   " + format_amount(model.beyond_heap_bytes) + " touched of static data and mappings, in " +
                counted(beyond.allocations, "object") + '\n';
    }
    text += wrapped(describe_iterations(model), "Loop     ", "         ");
    for (const std::string& warning : model.warnings) text += wrapped(warning, "Warning  ", "         ");
    return text;
}

std::string findings_list(const Labels& labels) {
    std::string text;
    for (const Finding& finding : findings_of(labels)) {
        const char* mark = finding.level == Finding::Level::kWarning ? "  ! " : "  - ";
        text += wrapped(trim(finding.title + ' ' + finding.text), mark, "    ");
        for (const auto& [amount, function, label] : finding.sources) {
            constexpr std::size_t kAmountEnds = 16;
            text.append(kAmountEnds - std::min(amount.size(), kAmountEnds), ' ').append(amount) +=
                "  " + printable(label) + '\n';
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

const char* heading_of(const Labels& labels) {
    return labels.by() == By::kFunction ? "Function" : labels.by() == By::kLine ? "Line" : "Site";
}

const char* life_of(const Group& group) {
    return group.short_lived ? "short" : "long";
}

/// For a table that has no column for the lifetime.
std::string with_life(const Group& group) {
    return group.label + (group.short_lived ? " (short-lived)" : "");
}

std::string name_of_rest(const Rows& rows) {
    return '(' + counted(static_cast<double>(rows.rest.size()), "other site") + ')';
}

std::string main_table(const Labels& labels, const Rows& rows) {
    std::string text = '\n' + table_row({"Peak", "Allocated", "Blocks", "Mean size", "Life", heading_of(labels)});
    for (const Group& group : rows.shown) text += table_row(group.totals, life_of(group), group.label);
    if (!rows.rest.empty()) text += table_row(together(labels.model(), rows.rest), "", name_of_rest(rows));
    return text + '\n' +
           wrapped(describe_short_life(labels.model()) +
                       " Each row peaks at its own time; --at-peak shows what was live at the peak of all.",
                   "", "");
}

std::string at_peak_table(const Labels& labels, const Rows& rows) {
    const Model& model = labels.model();
    analysis::Table table({"At the peak", "Share", "Own peak", "Life", heading_of(labels)}, 3);
    const auto add = [&](const analysis::Totals& totals, const char* life, const std::string& label) {
        table.add({format_amount(totals.at_peak_bytes),
                   percent(totals.at_peak_bytes / std::max(model.totals.peak_bytes, 1.0)),
                   format_amount(totals.peak_bytes), life, label});
    };
    for (const Group& group : rows.shown) add(group.totals, life_of(group), group.label);
    if (!rows.rest.empty()) add(together(model, rows.rest), "", name_of_rest(rows));
    const double unknown = model.totals.peak_bytes - model.totals.at_peak_bytes;
    if (unknown > kLeastWeight * model.totals.peak_bytes)
        add({.peak_bytes = unknown, .at_peak_bytes = unknown}, "", "(the profile does not say whose)");
    return '\n' + table.text() + (model.processes.size() > 1 ? "\nEach process is taken at its own peak.\n" : "");
}

std::string access_table(const Labels& labels, const std::vector<Group>& groups) {
    const Model& model = labels.model();
    if (!model.has_access) return "";
    std::vector<std::pair<analysis::Access, const Group*>> used;
    double samples = 0;
    for (const Group& group : groups) {
        const analysis::Access access = advisor::access_of(group.sites);
        if (advisor::samples_in(access) > 0) used.emplace_back(access, &group);
        samples += advisor::samples_in(access);
    }
    std::string title = "\nAccess: " + analysis::format_count(samples) + " of " +
                        counted(std::max(model.access_samples, samples), "sample") +
                        " found heap blocks in use after their first fill\n";
    if (used.empty()) return title;
    std::ranges::stable_sort(used, std::greater(), [](const auto& one) { return advisor::samples_in(one.first); });
    used.resize(std::min(used.size(), kMostStacks));
    analysis::Table table({"Reads", "Writes", "Threads", "Nodes", "Remote", "Use", heading_of(labels)}, 5);
    for (const auto& [access, group] : used) {
        table.add({analysis::format_count(access.reads), analysis::format_count(access.writes),
                   std::to_string(access.threads), format_nodes(access.nodes),
                   access.remote_share ? percent(*access.remote_share) : "", advisor::use_in_a_word(access),
                   with_life(*group)});
    }
    return title + table.text("  ");
}

/// The whole heap, and the functions by which the fullest rank most exceeds the mean.
std::string rank_table(const Labels& labels, const std::vector<Group>& groups) {
    const Model& model = labels.model();
    constexpr std::size_t kMostUneven = 6;
    if (model.ranks.size() < 2) return "";
    std::vector<std::pair<Balance, std::string>> rows;
    const Balance all = balance_of(model);
    const auto excess = [](const auto& row) { return row.first.most - row.first.mean; };
    for (const Group& group : groups) {
        rows.emplace_back(balance_of(model, group), with_life(group));
        if (excess(rows.back()) <= kLeastWeight * all.mean) rows.pop_back();
    }
    std::ranges::stable_sort(rows, std::greater(), excess);
    rows.resize(std::min(rows.size(), kMostUneven));
    rows.emplace(rows.begin(), all, "(the whole heap)");
    analysis::Table table({"Least", "Mean", "Most", "In rank", "Imbalance", heading_of(labels)}, 5);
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

std::string site_entry(const Model& model, const Group& group, bool at_peak) {
    const auto size_of = [&](const Site* one) {
        return at_peak ? one->totals.at_peak_bytes : weight(model, one->totals);
    };
    const Site& site = **std::ranges::max_element(group.sites, {}, size_of);
    const std::string others =
        group.sites.size() > 1 ? ", the largest of " + std::to_string(group.sites.size()) : std::string();
    const std::string ranks = site.ranks != model.ranks ? "; only in ranks " + format_numbers(site.ranks) : "";
    return '\n' + printable(with_life(group)) + ": site " + format_site_id(site.id) + others + '\n' +
           wrapped(describe_blocks(site.totals) + "; peak " + format_amount(site.totals.peak_bytes) + "; " +
                       describe_life(site.totals) + ranks,
                   "  ", "  ") +
           stack_lines(model, site);
}

}  // namespace

std::string text_report(const Model& model, const Options& options) {
    const View& view = options.view;
    if (options.baseline != nullptr) return diff_text(*options.baseline, model, view.top);
    if (model.sites.empty()) return heading(model) + "\nNo allocation was recorded.\n";
    const Labels labels(model, view.by);
    const Rows rows =
        rows_of(labels, {.top = view.top.value_or(kMostGroups), .at_peak = view.at_peak}, view.top ? 0 : kLeastWeight);
    std::string text = heading(model);
    if (!view.by && labels.by() == By::kLine)
        text += "Rows     By line, since most memory comes from one function; --by function merges them\n";
    if (view.at_peak) {
        text += at_peak_table(labels, rows);
    } else {
        text += findings_list(labels) + main_table(labels, rows);
        if (model.has_access || model.ranks.size() > 1) {
            const std::vector<Group> groups = rows_of(labels, {}).shown;
            text += access_table(labels, groups) + rank_table(labels, groups);
        }
        text += iteration_table(model) + size_table(model) + phase_table(model);
    }
    for (std::size_t i = 0; i < std::min(rows.shown.size(), kMostStacks); ++i)
        text += site_entry(model, rows.shown[i], view.at_peak);
    return text + "\nWith --format json, the report has every site and its whole stack.\n";
}

}  // namespace memplace::report
