// The registers that a stack walk needs, on AArch64.
#pragma once

#include <libunwind.h>

namespace memplace::site {

inline constexpr unw_regnum_t kBaseRegister = UNW_AARCH64_X29;
inline constexpr const char* kUnwinderLibrary = "libunwind-aarch64.so.8";

}  // namespace memplace::site
