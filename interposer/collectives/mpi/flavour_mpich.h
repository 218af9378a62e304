// What is particular to MPICH. Part of library.h.
#pragma once

#include <string_view>

#include "interposer/collectives/calls.h"

namespace memplace::collectives {

inline constexpr bool kYieldsWhenCrowded = false;
inline constexpr bool kStreamsGaps = false;

inline bool is_our_flavour(std::string_view version) {
    return version.starts_with("MPICH Version:");
}

template <typename MpiHandle>
MpiHandle from_handle(Handle handle) {
    return static_cast<MpiHandle>(handle);
}

}  // namespace memplace::collectives
