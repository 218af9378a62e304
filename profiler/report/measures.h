// The quantities by which a report can sort and size sites.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "profiler/analysis/model.h"

namespace memplace::report {

struct Measure {
    std::string_view name;        ///< as JSON and --weight have it
    std::string_view pprof_name;  ///< Go's own, where its heap profiles have the like
    std::string_view unit;
    double (*of)(const analysis::Site&);
};

/// The first is the default.
std::span<const Measure> measures();

/// Throws InputError.
const Measure& measure_named(const std::string& name);

}  // namespace memplace::report
