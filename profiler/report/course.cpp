#include "profiler/report/course.h"

#include <algorithm>

#include "policy/base/text.h"
#include "profiler/analysis/table.h"
#include "profiler/analysis/wording.h"
#include "profiler/report/layout.h"

namespace memplace::report {
namespace {

using analysis::format_amount;
using analysis::format_count;
using analysis::FoundBy;
using analysis::IterationRow;
using analysis::Model;
using analysis::whole;

std::string bar(double share) {
    constexpr double kWidth = 30;
    return std::string(whole(kWidth * std::min(share, 1.0)), '#');
}

std::string title(const std::string& text) {
    return '\n' + analysis::wrapped(text, "", "");
}

std::string marker_of(const Model& model) {
    const auto site = std::ranges::find(model.sites, model.iterations.marker, &analysis::Site::id);
    return site != model.sites.end() ? " in " + model.label(*site) : "";
}

}  // namespace

const char* name_of(FoundBy found_by) {
    switch (found_by) {
        case FoundBy::kAllocations:
            return "allocations";
        case FoundBy::kFunction:
            return "function";
        case FoundBy::kMarks:
            return "marks";
        case FoundBy::kNothing:
            break;
    }
    return "none";
}

std::string describe_iterations(const Model& model) {
    const analysis::Iterations& iterations = model.iterations;
    if (iterations.found_by == FoundBy::kNothing) {
        return (iterations.function.empty()
                    ? "No iterations were found; name the function that starts one with profile --iteration"
                    : "No iterations were found: no call of " + in_quotes(iterations.function) + " was seen") +
               (iterations.hints.empty() ? "" : ". Likely functions: " + join(iterations.hints, ", "));
    }
    const std::string how = iterations.found_by == FoundBy::kFunction ? "by the calls of " + iterations.function
                            : iterations.found_by == FoundBy::kMarks
                                ? "as the program marked them"
                                : "found from the allocations that recur" + marker_of(model);
    return (iterations.is_estimate ? "About " : "") +
           analysis::counted(static_cast<double>(iterations.count), "iteration") +
           (iterations.typical > 0 ? " of " + format_duration(iterations.typical) : "") + ", " + how;
}

std::string describe_short_life(const Model& model) {
    return model.iterations.found_by == FoundBy::kNothing ? "Short-lived blocks die within a tenth of the run."
                                                          : "Short-lived blocks die within one iteration.";
}

std::string describe_phases(const Model& model) {
    switch (model.phases.found_by) {
        case FoundBy::kAllocations:
            return "Guessed from the allocations: F lasts while a temporary of F lives, and \"after F\" until the next "
                   "block. "
                   "To name them, use profile --phase.";
        case FoundBy::kFunction:
            return "By the functions that were named.";
        case FoundBy::kMarks:
            return "As the program marked them.";
        case FoundBy::kNothing:
            break;
    }
    return "No phases were found. Name their functions with profile --phase.";
}

std::string name_of_bin(const analysis::Sizes& sizes, std::size_t bin) {
    const auto mebibytes = [&](std::size_t i) { return std::to_string(sizes.bins[i].smallest / kMiB); };
    if (bin + 1 == sizes.bins.size()) return mebibytes(bin) + " MiB and more";
    return (bin == 0 ? "under " : mebibytes(bin) + " to ") + mebibytes(bin + 1) + " MiB";
}

std::vector<IterationRow> condensed(const std::vector<IterationRow>& rows, std::size_t most) {
    const std::size_t together = (rows.size() + most - 1) / most;
    std::vector<IterationRow> merged;
    for (std::size_t i = 0; i < rows.size(); ++i) {
        if (i % together == 0) {
            merged.push_back(rows[i]);
            continue;
        }
        merged.back().count += rows[i].count;
        merged.back().duration += rows[i].duration;
        merged.back().allocations += rows[i].allocations;
        merged.back().frees += rows[i].frees;
    }
    return merged;
}

std::string iteration_table(const Model& model) {
    constexpr std::size_t kMostRows = 12;
    const std::vector<IterationRow> rows = condensed(model.iterations.rows, kMostRows);
    if (rows.empty()) return "";
    const auto each = [](const IterationRow& row, double all) {
        return all / std::max(static_cast<double>(row.count), 1.0);
    };
    double most = 1;
    for (const IterationRow& row : rows) most = std::max(most, each(row, row.allocations));
    analysis::Table table({"Iteration", "Time", "Frees", "Allocations"}, 4);
    for (const IterationRow& row : rows) {
        table.add({std::to_string(row.first) + (row.count > 1 ? '-' + std::to_string(row.first + row.count - 1) : ""),
                   format_duration(whole(each(row, static_cast<double>(row.duration)))),
                   format_count(each(row, row.frees)), format_count(each(row, row.allocations)),
                   bar(each(row, row.allocations) / most)});
    }
    return title("Allocations and frees per iteration") + table.text("  ");
}

std::string size_table(const Model& model) {
    const analysis::Sizes& sizes = model.sizes;
    if (sizes.bins.empty()) return "";
    analysis::Table table({"", "Short-lived", "", "Long-lived"}, 5);
    table.add({"Block size", "accumulated", "peak", "accumulated", "peak"});
    const auto add = [&](const std::string& name, const auto& part) {
        const auto cell = [](double bytes) { return whole(bytes) > 0 ? format_amount(bytes) : "0"; };
        table.add({name, cell(part.short_lived.accumulated), cell(part.short_lived.peak),
                   cell(part.long_lived.accumulated), cell(part.long_lived.peak)});
    };
    for (std::size_t bin = 0; bin < sizes.bins.size(); ++bin) add(name_of_bin(sizes, bin), sizes.bins[bin]);
    add("all", sizes);
    return title("Sizes by lifetime: " + percent(sizes.short_lived_blocks) + " of the blocks are short-lived") +
           table.text("  ");
}

std::string phase_table(const Model& model) {
    const std::vector<analysis::Phase>& phases = model.phases.list;
    if (phases.empty()) return model.iterations.found_by == FoundBy::kNothing ? "" : title(describe_phases(model));
    const bool has_traffic = std::ranges::any_of(phases, [](const auto& phase) { return phase.traffic.has_value(); });
    std::vector<std::string> headings{"Time", "Share"};
    if (has_traffic) headings.emplace_back("Traffic");
    if (model.has_access) headings.insert(headings.end(), {"Reads", "Writes"});
    headings.emplace_back("Phase");

    std::vector<analysis::Use> uses(phases.size());
    for (const analysis::Site& site : model.sites) {
        for (const analysis::UseInPhase& use : site.access.phases) {
            uses[use.phase].reads += use.reads;
            uses[use.phase].writes += use.writes;
        }
    }
    analysis::Table table(headings, headings.size() - 1);
    for (std::size_t i = 0; i < phases.size(); ++i) {
        const analysis::Phase& phase = phases[i];
        std::vector<std::string> cells{format_duration(whole(phase.seconds * kSecond)), percent(phase.share)};
        if (has_traffic) cells.push_back(phase.traffic ? format_amount(*phase.traffic) + "/s" : "");
        if (model.has_access) cells.insert(cells.end(), {format_count(uses[i].reads), format_count(uses[i].writes)});
        cells.push_back(phase.name);
        table.add(std::move(cells));
    }
    return title("Time per phase. " + describe_phases(model)) + table.text("  ");
}

}  // namespace memplace::report
