// Calls the kernel past any wrapper that another library has put around libc, and leaves errno alone.
// For the files of this module only.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "interposer/os/error.h"
#include "policy/base/units.h"

namespace memplace::os {

/// The result, or the negated error number. An interrupted call is made again.
template <typename... Arguments>
long call(long number, Arguments... arguments) {
    const KeepErrno keep;
    for (;;) {
        const long result = syscall(number, (long)arguments...);  // takes pointers and integers alike
        if (result != -1) return result;
        if (errno != EINTR) return -errno;
    }
}

constexpr Error error_of(long result) {
    return result < 0 ? static_cast<Error>(-result) : 0;
}

/// What an mmap of `size` bytes has returned. Empty on failure.
constexpr Range range_of(long result, Bytes size) {
    return result < 0 ? Range{} : Range{static_cast<Address>(result), static_cast<Address>(result) + size};
}

}  // namespace memplace::os
