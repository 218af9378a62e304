// What a policy's rules would match in a program that has not run. Failures throw InputError.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "policy/config/policy.h"

namespace memplace::tools {

/// What one pattern of one rule finds.
struct SelectorMatch {
    std::string key;  ///< "function", "module" or "file"
    std::string pattern;
    std::set<std::string> found;  ///< function names, or the modules that hold the thing
    std::string hint;             ///< if nothing is found: what may have been meant, or why
};

/// By rule, over the program and the libraries that it loads at its start.
std::vector<std::vector<SelectorMatch>> match_binary(const config::Policy& policy, const std::string& program);

}  // namespace memplace::tools
