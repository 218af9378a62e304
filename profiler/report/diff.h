// What changed between two runs. They are compared by names, so they may be of different builds.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "profiler/analysis/model.h"

namespace memplace::report {

struct Change {
    /// "new", "gone", "changed" or "same"
    const char* status() const;
    /// After less before, each rounded.
    std::int64_t in(double analysis::Totals::* member) const;

    std::string function;
    analysis::Totals before;
    analysis::Totals after;
};

/// Every function of either run. The first has changed most, as a part of the heap's peak, bytes or blocks.
std::vector<Change> changes(const analysis::Model& before, const analysis::Model& after);

/// For a terminal, with `top` rows or else those that matter.
std::string diff_text(const analysis::Model& before, const analysis::Model& after, std::optional<std::size_t> top);

}  // namespace memplace::report
