// Guesses which functions a program calls once in each iteration, for a run whose allocations show no rhythm.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "profiler/analysis/model.h"

namespace memplace::analysis {

/// Gives the raw symbols of a module, as symbols::function_symbols does.
using SymbolLister = std::function<std::vector<std::string>(const std::string&)>;

/// A few names for `profile --iteration`, the likeliest first. They are of functions that allocate throughout the run,
/// and of those in the program's main modules whose names speak of a step.
std::vector<std::string> likely_iteration_functions(const Model& model, const SymbolLister& list_symbols);

}  // namespace memplace::analysis
