// Writes the warnings about data that is missing from a profile, or that comes from different runs. Both functions add
// to Model::warnings.
#pragma once

#include <string>
#include <vector>

#include "profiler/analysis/model.h"

namespace memplace::analysis {

/// `skipped` says why each file that was left out could not be read.
void warn_of_run(Model& model, const std::vector<std::string>& skipped);

/// `failures` says why each module without names has none.
void warn_of_modules(Model& model, const std::vector<std::string>& failures);

}  // namespace memplace::analysis
