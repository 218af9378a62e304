// The exception for input that a person can correct. The preload, which has no exceptions, must not use it.
#pragma once

#include <stdexcept>

namespace memplace {

/// Its text says what was wrong, where, and what to do. The CLI prints it after "memplace: ".
class InputError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

}  // namespace memplace
