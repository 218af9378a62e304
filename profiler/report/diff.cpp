#include "profiler/report/diff.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "profiler/analysis/summary.h"
#include "profiler/analysis/table.h"
#include "profiler/analysis/wording.h"
#include "profiler/report/rows.h"

namespace memplace::report {
namespace {

using analysis::Model;
using analysis::Totals;
using analysis::whole;
using analysis::wrapped;

constexpr std::array kCompared{&Totals::peak_bytes, &Totals::bytes, &Totals::allocations};

double size_of(const Change& change, const Model& before, const Model& after) {
    double size = 0;
    for (const auto member : kCompared) {
        const double all = std::max({before.totals.*member, after.totals.*member, 1.0});
        size = std::max(size, std::abs(change.after.*member - change.before.*member) / all);
    }
    return size;
}

std::string difference(double before, double after, std::string (*format)(double)) {
    if (whole(before) == whole(after)) return "0";
    return (after > before ? '+' : '-') + format(std::abs(after - before));
}

std::vector<std::string> diff_row(const Change& change) {
    using analysis::format_amount;
    const auto& [function, before, after] = change;
    const std::string status = change.status();
    return {format_amount(after.peak_bytes),
            difference(before.peak_bytes, after.peak_bytes, format_amount),
            format_amount(after.bytes),
            difference(before.bytes, after.bytes, format_amount),
            analysis::format_count(after.allocations),
            difference(before.allocations, after.allocations, analysis::format_count),
            status == "new" || status == "gone" ? function + " (" + status + ')' : function};
}

std::string side(const Model& model, const char* title) {
    constexpr const char* kIndent = "         ";
    std::string text = wrapped(model.command, title, kIndent) + wrapped(describe_processes(model), kIndent, kIndent);
    for (const std::string& warning : model.warnings) text += wrapped(warning, "Warning  ", kIndent);
    return text;
}

}  // namespace

std::int64_t Change::in(double Totals::* member) const {
    return static_cast<std::int64_t>(whole(after.*member) - whole(before.*member));
}

const char* Change::status() const {
    if ((before.allocations == 0) != (after.allocations == 0)) return before.allocations == 0 ? "new" : "gone";
    const auto same = [&](auto member) { return in(member) == 0; };
    return std::ranges::all_of(kCompared, same) ? "same" : "changed";
}

std::vector<Change> changes(const Model& before, const Model& after) {
    std::map<std::string, Change> functions;
    for (const auto& [model, side] : {std::pair(&before, &Change::before), {&after, &Change::after}}) {
        for (const analysis::Group& group : Labels(*model, By::kFunction).gather(all_sites(*model)))
            functions.try_emplace(group.label, Change{group.label}).first->second.*side = group.totals;
    }
    std::vector<Change> all;
    all.reserve(functions.size());
    for (const auto& [function, change] : functions) all.push_back(change);
    std::ranges::stable_sort(all, std::greater(), [&](const Change& change) { return size_of(change, before, after); });
    return all;
}

std::string diff_text(const Model& before, const Model& after, std::optional<std::size_t> top) {
    const std::size_t most_rows = top.value_or(25);
    const double least_size = top ? 0 : 0.001;
    analysis::Table table({"Peak", "Change", "Allocated", "Change", "Blocks", "Change", "Function"}, 6);
    table.add(diff_row({"(the whole heap)", before.totals, after.totals}));
    std::size_t shown = 0;
    double unshown = 0;
    for (const Change& change : changes(before, after)) {
        if (change.status() == std::string_view("same")) continue;
        if (shown < most_rows && size_of(change, before, after) >= least_size) {
            table.add(diff_row(change));
            ++shown;
        } else {
            ++unshown;
        }
    }
    std::string text = side(before, "Before   ") + side(after, "After    ") + '\n' + table.text() + '\n';
    if (shown == 0 && unshown == 0) return text + "No function has changed.\n";
    text += "Each figure is of the run after, beside its change from the run before.\n";
    if (unshown > 0) text += analysis::counted(unshown, "more function") + " changed less; --format csv has all.\n";
    if (!before.exact || !after.exact) text += "Small blocks are sampled, so their figures vary by a few percent.\n";
    return text;
}

}  // namespace memplace::report
