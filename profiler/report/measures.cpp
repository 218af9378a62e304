#include "profiler/report/measures.h"

#include <array>

#include "policy/base/error.h"
#include "policy/base/text.h"

namespace memplace::report {
namespace {

using analysis::Site;

constexpr auto kMeasures = std::to_array<Measure>({
    {"bytes", "alloc_space", "bytes", [](const Site& site) { return site.totals.bytes; }},
    {"allocations", "alloc_objects", "count", [](const Site& site) { return site.totals.allocations; }},
    {"peak_bytes", "peak_space", "bytes", [](const Site& site) { return site.totals.peak_bytes; }},
    {"live_bytes", "inuse_space", "bytes", [](const Site& site) { return site.totals.live_bytes; }},
    {"at_peak_bytes", "at_peak_space", "bytes", [](const Site& site) { return site.totals.at_peak_bytes; }},
    {"reads", "reads", "count", [](const Site& site) { return site.access.reads; }},
    {"writes", "writes", "count", [](const Site& site) { return site.access.writes; }},
});

}  // namespace

std::span<const Measure> measures() {
    return kMeasures;
}

const Measure& measure_named(const std::string& name) {
    std::vector<std::string> names;
    for (const Measure& measure : kMeasures) {
        if (measure.name == name) return measure;
        names.emplace_back(measure.name);
    }
    throw InputError("unknown weight " + in_quotes(name) + suggest(name, names));
}

}  // namespace memplace::report
