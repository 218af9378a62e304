// The reports, one file for each. They only lay out what the model says.
#pragma once

#include <string>

#include "profiler/analysis/model.h"

namespace memplace::report {

/// For a terminal of 100 columns: the functions that matter, and the stacks of the largest sites.
std::string text_report(const analysis::Model& model);

/// Every site, as docs/reports.md describes.
std::string json_report(const analysis::Model& model);

}  // namespace memplace::report
