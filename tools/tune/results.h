// Writes the outcome of tuning for the user.
#pragma once

#include <string>
#include <vector>

#include "tools/tune/race.h"

namespace memplace::tune {

/// A line for each entrant under a line of headings, each after `prefix`.
std::string results_table(const std::vector<Entrant>& entrants, const Verdict& verdict, const std::string& prefix);

/// Who won and by how much, or why none did.
std::string conclusion(const std::vector<Entrant>& entrants, const Verdict& verdict);

}  // namespace memplace::tune
