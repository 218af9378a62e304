// Compiles what names a program's iterations and phases. Failures throw InputError.
#pragma once

#include "tools/plan/compile.h"

namespace memplace::tools {

/// The function that a flag names, read as in a policy.
std::string function_in(const char* flag, const std::string& text);

/// A flag or a variable takes the place of the policy's option.
void add_pace(const Settings& settings, const config::Policy& policy, plan::Builder& builder);

}  // namespace memplace::tools
