// A library for the tests to look into. Each function tells from which address and line it made a call.
#include "profiler/symbols/specimen.h"

namespace specimen {

[[gnu::noinline]] Place here(unsigned line) {
    return {__builtin_return_address(0), line};
}

Place exported() {
    const Place place = here(__LINE__);
    return {place.return_address, place.line + zero};
}

[[gnu::noinline]] static Place local() {
    const Place place = here(__LINE__);
    return {place.return_address, place.line + zero};
}

Place through_local() {
    return local();
}

Place through_inline() {
    return {inlined().return_address, __LINE__ + zero};
}

}  // namespace specimen
