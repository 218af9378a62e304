// Finds the rules that can never match, because earlier rules take every block that they select.
#pragma once

#include <string>
#include <vector>

#include "policy/config/policy.h"

namespace memplace::config {

/// One warning for each, with file and line. It reports only what holds for every program.
std::vector<std::string> hidden_rules(const Policy& policy);

}  // namespace memplace::config
