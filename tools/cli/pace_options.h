// The options by which `run` and `profile` name a program's iterations and phases.
#pragma once

#include <string>
#include <vector>

#include "tools/cli/command.h"
#include "tools/plan/compile.h"

namespace memplace::cli {

struct PaceOptions {
    void declare(Command& command);
    /// Those that were given take the place of their variables.
    void apply_to(tools::Settings& settings) const;

    std::string iteration;
    std::vector<std::string> phases;
    std::string stop_after;
};

}  // namespace memplace::cli
