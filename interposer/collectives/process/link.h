// Connects the MPI preload to the main one, for its settings, the counts in the summary, and messages.
#pragma once

#include <string_view>

#include "policy/collectives/counts.h"
#include "policy/collectives/settings.h"

namespace memplace::collectives {

struct Link {
    Settings settings;
    Counts* counts;
};

const Link& link();

// Writes "memplace: <text>" to stderr.
void say(std::string_view text);

// By the launcher's account, for use without an MPI library that we can ask.
bool is_first_rank();

}  // namespace memplace::collectives
