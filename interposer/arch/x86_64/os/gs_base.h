// The base of the calling thread's GS segment, which Linux leaves to programs. New threads and forked children inherit
// it, and a signal handler's return keeps it. Safe anywhere.
#pragma once

#include <asm/prctl.h>

#include "interposer/os/syscall.h"
#include "policy/base/units.h"

namespace memplace::os {

/// 0 too if the kernel will not say.
inline Address gs_base() {
    Address base = 0;
    call(SYS_arch_prctl, ARCH_GET_GS, &base);
    return base;
}

inline bool set_gs_base(Address base) {
    return call(SYS_arch_prctl, ARCH_SET_GS, base) == 0;
}

}  // namespace memplace::os
