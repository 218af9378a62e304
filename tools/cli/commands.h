// The subcommands. Each has a file of its own, and a line in main.cpp.
#pragma once

#include "tools/cli/command.h"

namespace memplace::cli {}  // namespace memplace::cli
