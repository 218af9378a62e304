// How a run went, in words and tables for a terminal: its iterations, its blocks by size and life, and its phases.
#pragma once

#include <string>

#include "profiler/analysis/model.h"

namespace memplace::report {

/// "allocations", "function", "marks" or "none"
const char* name_of(analysis::FoundBy found_by);

/// How many there were and how they were found, or that none were and what to do.
std::string describe_iterations(const analysis::Model& model);
/// A sentence on what short-lived means in this profile.
std::string describe_short_life(const analysis::Model& model);
/// Where the phases come from, or how to get some.
std::string describe_phases(const analysis::Model& model);
/// "under 1 MiB", "2 to 4 MiB" or "64 MiB and more"
std::string name_of_bin(const analysis::Sizes& sizes, std::size_t bin);

/// At most `most` rows, with neighbours merged.
std::vector<analysis::IterationRow> condensed(const std::vector<analysis::IterationRow>& rows, std::size_t most);

/// Each is empty if the profile does not have it, and otherwise starts with an empty line and a title.
std::string iteration_table(const analysis::Model& model);
std::string size_table(const analysis::Model& model);
std::string phase_table(const analysis::Model& model);

}  // namespace memplace::report
