// The functions of the tests' specimen library.
#pragma once

namespace specimen {

struct Place {
    void* return_address;
    unsigned line;
};

/// Read after each call, so that the compiler cannot turn the call into a jump.
inline volatile unsigned zero = 0;

Place here(unsigned line);

[[gnu::always_inline]] inline Place inlined() {
    return here(__LINE__);
}

Place exported();
Place through_local();
Place through_inline();

}  // namespace specimen
