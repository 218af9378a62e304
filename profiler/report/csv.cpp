// As RFC 4180 has it, but with newlines alone.
#include "policy/base/text.h"
#include "profiler/analysis/wording.h"
#include "profiler/report/diff.h"
#include "profiler/report/layout.h"
#include "profiler/report/ranks.h"
#include "profiler/report/report.h"

namespace memplace::report {
namespace {

using Cells = std::vector<std::string>;

/// A spreadsheet computes a cell that starts like a formula, in quotes too. An apostrophe before it keeps it text.
std::string text_cell(std::string_view text) {
    const std::string safe = analysis::printable(text);
    const bool like_formula = trim(safe).find_first_of("=+-@") == 0;
    return in_quotes((like_formula ? "'" : "") + escaped(safe, "\"", '"'));
}

std::string count_cell(double estimate) {
    return std::to_string(analysis::whole(estimate));
}

Cells site_cells(const analysis::Model& model, const analysis::Site& site) {
    const analysis::Totals& totals = site.totals;
    Cells cells{text_cell(format_site_id(site.id)), text_cell(site.function)};
    for (const double count : {totals.allocations, totals.bytes, totals.peak_bytes, totals.frees, totals.live_bytes}) {
        cells.push_back(count_cell(count));
    }
    cells.insert(cells.end(), {std::to_string(totals.smallest), std::to_string(totals.largest),
                               site.mortality.is_short() ? "short" : "long", std::to_string(site.ranks.size()),
                               fixed(balance_of(model, site).imbalance(), 3), count_cell(site.equal_bytes)});
    if (const analysis::Access& access = site.access; model.has_access) {
        cells.insert(cells.end(),
                     {count_cell(access.reads), count_cell(access.writes), access.read_only ? "true" : "false",
                      std::to_string(access.threads), access.remote_share ? fixed(*access.remote_share, 3) : ""});
    } else {
        cells.resize(cells.size() + 5);
    }
    Cells names;
    for (const std::size_t frame : site.stack()) names.push_back(model.frames[frame].name());
    cells.push_back(text_cell(join(names, ";")));
    cells.push_back(count_cell(totals.at_peak_bytes));
    cells.insert(cells.end(), {name_of(site.source), text_cell(site.name)});
    return cells;
}

std::string rows_csv(const analysis::Model& model, const View& view) {
    const Labels labels(model, view.by);
    std::string text = std::string(name_of(labels.by())) +
                       ",lifetime,allocations,bytes,peak_bytes,at_peak_bytes,frees,live_bytes,sites\n";
    for (const analysis::Group& row : rows_of(labels, view).shown) {
        const analysis::Totals& totals = row.totals;
        Cells cells{text_cell(row.label), row.short_lived ? "short" : "long"};
        for (const double count : {totals.allocations, totals.bytes, totals.peak_bytes, totals.at_peak_bytes,
                                   totals.frees, totals.live_bytes, static_cast<double>(row.sites.size())}) {
            cells.push_back(count_cell(count));
        }
        text += join(cells, ",") + '\n';
    }
    return text;
}

std::string diff_csv(const analysis::Model& before, const analysis::Model& after, std::optional<std::size_t> top) {
    std::string text =
        "function,status,allocations_before,allocations,allocations_change,bytes_before,bytes,bytes_change,"
        "peak_bytes_before,peak_bytes,peak_bytes_change\n";
    std::vector<Change> all = changes(before, after);
    all.resize(std::min(all.size(), top.value_or(all.size())));
    for (const Change& change : all) {
        Cells cells{text_cell(change.function), change.status()};
        using analysis::Totals;
        for (const auto member : {&Totals::allocations, &Totals::bytes, &Totals::peak_bytes}) {
            cells.insert(cells.end(), {count_cell(change.before.*member), count_cell(change.after.*member),
                                       std::to_string(change.in(member))});
        }
        text += join(cells, ",") + '\n';
    }
    return text;
}

}  // namespace

std::string csv_report(const analysis::Model& model, const Options& options) {
    if (options.baseline != nullptr) return diff_csv(*options.baseline, model, options.view.top);
    if (options.view.by.value_or(By::kSite) != By::kSite) return rows_csv(model, options.view);
    std::string text =
        "id,function,allocations,bytes,peak_bytes,frees,live_bytes,smallest,largest,lifetime,ranks,imbalance,"
        "equal_bytes,reads,writes,read_only,threads,remote_share,stack,at_peak_bytes,source,name\n";
    for (const analysis::Site* site : sites_in(model, options.view)) text += join(site_cells(model, *site), ",") + '\n';
    return text;
}

}  // namespace memplace::report
