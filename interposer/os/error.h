// Error numbers. No function of this module changes errno, since the program may be looking at it.
#pragma once

#include <cerrno>

namespace memplace::os {

/// An errno value, or 0 for success.
using Error = int;

class KeepErrno {
public:
    KeepErrno() = default;
    KeepErrno(const KeepErrno&) = delete;
    ~KeepErrno() { errno = saved_; }

private:
    int saved_ = errno;
};

}  // namespace memplace::os
