#include "policy/base/text.h"

#include <algorithm>
#include <array>

#include "policy/match/glob.h"
#include "policy/match/rules.h"
#include "profiler/analysis/summary.h"
#include "profiler/analysis/wording.h"
#include "profiler/analysis/wrappers.h"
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
    for (const std::string& warning : model.warnings) text += wrapped(warning, "Warning  ", "         ");
    return text;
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
    return text +
           "\nShort-lived blocks die within a tenth of the run. A function's peak is the sum of its sites' peaks.\n";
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

std::string text_report(const Model& model) {
    if (model.sites.empty()) return heading(model) + "\nNo allocation was recorded.\n";
    std::vector<Group> shown;
    std::vector<const Site*> rest;
    for (Group& group : groups_of(model)) {
        if (shown.size() < kMostGroups && weight(model, group.totals) >= kLeastWeight) {
            shown.push_back(std::move(group));
        } else {
            rest.insert(rest.end(), group.sites.begin(), group.sites.end());
        }
    }
    std::string text = heading(model) + function_table(model, shown, rest);
    for (std::size_t i = 0; i < std::min(shown.size(), kMostStacks); ++i) text += site_entry(model, shown[i]);
    return text + "\nWith --format json, the report has every site and its whole stack.\n";
}

}  // namespace memplace::report
