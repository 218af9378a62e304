// What a rule could match in a program that has not run. Failures throw InputError.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "policy/base/units.h"

namespace memplace::symbols {

/// The raw names in the FunctionTable. The preload sees just these.
std::vector<std::string> function_symbols(const std::string& path, Bytes least_code = 0);
/// The same for static data, with the size of each.
std::vector<std::pair<std::string, Bytes>> variable_symbols(const std::string& path);

/// The paths of the libraries that the loader would map at the start, those of libraries included. It leaves out any
/// that the loader cannot find. The program does not run.
std::vector<std::string> needed_libraries(const std::string& path);

}  // namespace memplace::symbols
