// Says whether placement worked, from the summaries of a run.
#pragma once

#include <string>
#include <vector>

#include "profiler/report/summaries.h"

namespace memplace::report {

/// The wording that the text and the page share.
struct Verdict {
    std::string heading;
    /// A column that would be empty is left out.
    std::vector<std::string> columns;
    std::vector<std::vector<std::string>> rows;  ///< one for each rule
    std::vector<std::string> troubles;           ///< what went wrong, with each cause once
    std::vector<std::string> notes;
};

Verdict verdict_on(const RunSummary& run);

/// For a terminal, with `prefix` before each line.
std::string verdict_text(const RunSummary& run, const std::string& prefix = "");

/// The sums, for scripts.
std::string verdict_json(const RunSummary& run);

}  // namespace memplace::report
