// Sites gathered into the objects that a person thinks of, and phrases that describe them.
#pragma once

#include <string>
#include <vector>

#include "profiler/analysis/model.h"

namespace memplace::analysis {

/// The sites of one function whose blocks have the same lifetime. It points into its model.
struct Group {
    std::string label;
    bool short_lived = false;
    std::vector<const Site*> sites;
    Totals totals;
};

/// The weightiest first.
std::vector<Group> groups_of(const Model& model);

/// How much something matters, from 0 to 1: its share of the heap's peak, or of all bytes allocated if that is more.
double weight(const Model& model, const Totals& totals);

/// "44.0 KiB", or "1.00 KiB to 2.00 MiB".
std::string describe_sizes(const Totals& totals);
/// "1,536 blocks of 44.0 KiB, 66.0 MiB in all"
std::string describe_blocks(const Totals& totals);
/// "freed after 12.0 ms on average", or "never freed".
std::string describe_life(const Totals& totals);
/// "2 processes (ranks 0-1), 12.3 s"
std::string describe_processes(const Model& model);

}  // namespace memplace::analysis
