// Return addresses as they lie on the stack.
#pragma once

#include "policy/base/units.h"

namespace memplace::site {

/// Code that is built with pointer authentication keeps a signature in the upper bits.
inline Address without_signature(Address saved) {
#if defined(__aarch64__)
    register Address link asm("x30") = saved;
    asm("hint 7" : "+r"(link));  // xpaclri, which does nothing on a processor without the feature
    return link;
#else
    return saved;
#endif
}

}  // namespace memplace::site
