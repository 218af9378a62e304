// Finds the definitions that ours hide. The preload links no MPI library, so it costs other processes nothing, and
// it finds one that was loaded late or privately, as by mpi4py. These calls take the loader's lock, and allocate.
#pragma once

namespace memplace::collectives {

// The first definition in a library that was loaded after this one, other than memplace's own MPI preloads.
// That library then stays loaded. Null if there is none.
void* find_beyond(const char* name);

// The definition in the preload for another MPI, if that follows this one.
void* find_in_sibling(const char* name);

// The variable that the library holding `function` knows as `name`. The program may hold it in the library's stead.
void* find_variable(const char* name, const void* function);

const char* file_holding(const void* address);

}  // namespace memplace::collectives
