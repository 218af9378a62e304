// The code to which a patched entry jumps. It runs the function's hooks, if it has any, and goes on to a copy.
#pragma once

#include <atomic>

#include "policy/base/units.h"

namespace memplace::code {

struct Hook {
    void (*callback)(void*);
    void* argument;
    std::atomic<Hook*> next{nullptr};
};

/// The caller serialises changes, and threads may pass meanwhile. Each is false if the code cannot be written.
class Trampoline {
public:
    static constexpr Bytes kSize = 80;

    /// `begin` need not be aligned.
    bool open(Address begin, Address destination);
    bool lead_to(Address destination);
    bool add(Hook& hook);

    Address begin() const { return begin_; }

private:
    struct Slots;
    Slots& slots() const;

    Address begin_ = 0;
    std::atomic<Hook*> hooks_{nullptr};
};

}  // namespace memplace::code
