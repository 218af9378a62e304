// The registers that a stack walk needs, on x86-64.
#pragma once

#include <libunwind.h>

namespace memplace::site {

inline constexpr unw_regnum_t kCodeRegister = UNW_X86_64_RIP;
inline constexpr unw_regnum_t kBaseRegister = UNW_X86_64_RBP;
inline constexpr const char* kUnwinderLibrary = "libunwind-x86_64.so.8";

/// libunwind understands these tables as they are.
struct TableFilter {
    void enter(const unw_proc_info_t&) {}
    void apply(unw_word_t, unw_word_t&) const {}
};

}  // namespace memplace::site
