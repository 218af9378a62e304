// What is particular to Open MPI. Part of library.h.
#pragma once

#include <mpi.h>

#include <string_view>

#include "interposer/collectives/calls.h"

// A predefined handle is the address of one of the library's variables. Look it up instead of linking to it.
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) (static_cast<type>(::memplace::collectives::library_variable(#global)))

namespace memplace::collectives {

void* library_variable(const char* name);

inline constexpr bool kYieldsWhenCrowded = true;
inline constexpr bool kStreamsGaps = true;

// Releases 3 to 5 share one binary interface.
inline bool is_our_flavour(std::string_view version) {
    return version.starts_with("Open MPI v3.") || version.starts_with("Open MPI v4.") ||
           version.starts_with("Open MPI v5.");
}

template <typename MpiHandle>
MpiHandle from_handle(Handle handle) {
    return reinterpret_cast<MpiHandle>(handle);
}

}  // namespace memplace::collectives
