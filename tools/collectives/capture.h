// Runs a command to its end, without a shell, and keeps its standard output.
#pragma once

#include <string>
#include <vector>

namespace memplace::collectives {

struct Captured {
    bool succeeded;
    std::string output;
};

/// Throws InputError if the command cannot be started.
Captured capture(const std::vector<std::string>& command);

}  // namespace memplace::collectives
