// Paths that must hold after the program has changed its directory. An empty one stays empty.
#pragma once

#include <string>

namespace memplace::tools {

std::string absolute_path(const std::string& path);

/// The same for a path with placeholders. Throws InputError for an unknown one.
std::string output_pattern(const std::string& pattern);

}  // namespace memplace::tools
