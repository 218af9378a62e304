// Tells the function that wanted a block from the wrappers that fetched it.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "profiler/analysis/model.h"

namespace memplace::analysis {

/// Patterns for the functions that are wrappers in any program. docs/internals/reports.md lists them.
std::span<const std::string_view> listed_wrappers();
bool is_listed_wrapper(std::string_view function);

/// The module whose symbols would give the site a nearer name than it has. Empty if there is none.
std::string_view stripped_module(const Model& model, const Site& site);

/// For a site without a function. Only the thread that starts a parallel region has such a caller. Null if none has.
const Frame* nearest_named_caller(const Model& model, const Site& site);

/// Sets each site's `function` and `origin`.
void name_sites(const std::vector<Frame>& frames, std::vector<Site>& sites);

}  // namespace memplace::analysis
