// Calls the kernel past libc and any wrapper around it, our own too, and leaves errno alone.
// Only for this module, and for support/ and loader/, which build on it.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "interposer/os/error.h"
#include "policy/base/units.h"

namespace memplace::os {

/// The bare instruction. It returns the result, or the negated error number.
extern "C" long memplace_system_call(long number, long first = 0, long second = 0, long third = 0, long fourth = 0,
                                     long fifth = 0, long sixth = 0);

/// The same, but an interrupted call is made again.
template <typename... Arguments>
long call(long number, Arguments... arguments) {
    for (;;) {
        const long result = memplace_system_call(number, (long)arguments...);  // takes pointers and integers alike
        if (result != -EINTR) return result;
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
