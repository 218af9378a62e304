#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include "profiler/analysis/wording.h"
#include "profiler/report/report.h"

namespace memplace::report {
namespace {

/// The outermost frame first. The format has no way to escape its separator.
std::string folded_stack(const analysis::Model& model, const analysis::Site& site) {
    std::string line;
    const auto add = [&](std::string name) {
        std::ranges::replace(name, ';', ':');
        line.append(line.empty() ? "" : ";").append(analysis::printable(name));
    };
    for (const std::size_t index : site.stack() | std::views::reverse) {
        const analysis::Frame& frame = model.frames[index];
        add(frame.name());
        for (const symbols::Location& inlined : frame.call.inlined | std::views::reverse) {
            if (!inlined.function.empty()) add(inlined.function);
        }
    }
    return line.empty() ? model.label(site) : line;
}

}  // namespace

std::string folded_report(const analysis::Model& model, const Options& options) {
    const Measure& measure = options.measure != nullptr ? *options.measure : measures().front();
    std::map<std::string, std::array<double, 2>> stacks;  // in the baseline, and in the model
    for (const analysis::Site& site : model.sites) stacks[folded_stack(model, site)][1] += measure.of(site);
    if (const analysis::Model* baseline = options.baseline) {
        for (const analysis::Site& site : baseline->sites) stacks[folded_stack(*baseline, site)][0] += measure.of(site);
    }
    std::string text;
    for (const auto& [stack, weights] : stacks) {
        const std::uint64_t before = analysis::whole(weights[0]);
        const std::uint64_t after = analysis::whole(weights[1]);
        if (before == 0 && after == 0) continue;
        text += stack + (options.baseline != nullptr ? ' ' + std::to_string(before) : "");
        text += ' ' + std::to_string(after) + '\n';
    }
    return text;
}

}  // namespace memplace::report
