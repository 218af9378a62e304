// Becomes the user's program, under the preload. Its descriptors, signals and exit status are then its own.
#pragma once

#include <string>
#include <vector>

#include "tools/plan/compile.h"

namespace memplace::cli {

/// Returns only if the program cannot be started, with the status that env would give.
int launch(const tools::Settings& settings, const std::vector<std::string>& program);

/// The file that the shell would run for this word, or nothing.
std::string find_program(const std::string& word);

}  // namespace memplace::cli
