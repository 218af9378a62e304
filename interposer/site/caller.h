// Where a call came from: all that is needed to walk the stack from there.
#pragma once

#include "policy/base/units.h"

namespace memplace::site {

struct Caller {
    /// Of the return address and the depth of the stack. `bits` is at most 32.
    Address hash(unsigned bits) const {
        return (code + stack) * 0x61c88647 >> (32 - bits) & ((Address{1} << bits) - 1);
    }

    Address code = 0;   ///< the return address
    Address stack = 0;  ///< the stack pointer, as it will be after the return
    Address base = 0;   ///< the frame pointer register, likewise; it may hold anything
};

/// The caller of the function that this is inlined into.
[[gnu::always_inline]] inline Caller own_caller() {
    return {address_of(__builtin_return_address(0)), address_of(__builtin_dwarf_cfa()),
            *static_cast<const Address*>(__builtin_frame_address(0))};
}

}  // namespace memplace::site
