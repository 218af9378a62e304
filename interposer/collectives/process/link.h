// Connects the MPI preload to the rest of the process: to the main preload, for its settings, the counts in the summary
// and messages, and to the definitions that ours hide. It links no MPI library, so it costs other processes nothing,
// and it finds one that was loaded late or privately, as by mpi4py. Finding takes the loader's lock, and allocates.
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

// The first definition in a library that was loaded after this one, other than memplace's own MPI preloads.
// That library then stays loaded. Null if there is none.
void* find_beyond(const char* name);

// The definition in the preload for another MPI, if that follows this one.
void* find_in_sibling(const char* name);

// The variable that the library holding `function` knows as `name`. The program may hold it in the library's stead.
void* find_variable(const char* name, const void* function);

const char* file_holding(const void* address);

}  // namespace memplace::collectives
