// Writes rules as TOML, with their evidence.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "profiler/advisor/rule.h"

namespace memplace::advisor {

/// In quotes, and printable.
std::string toml_string(std::string_view text);

/// The `function` pattern that matches this name.
std::string pattern_for(std::string_view function);

/// Of a rule for an object, which has sites of its own.
std::string rule_text(const analysis::Model& model, const Rule& rule, bool huge_pages);

std::string policy_text(const analysis::Model& model, const Advice& advice, bool huge_pages);

}  // namespace memplace::advisor
