// The interface through which heaps tell a budget which of their pages may be faulted in. They call it from any thread,
// with no lock held.
#pragma once

#include <cstddef>

#include "policy/base/units.h"

namespace memplace::arena {

class Quota {
public:
    /// The addresses are the rule's from now on. Only these two are called for a rule that has no levels.
    virtual void announce(std::size_t rule, Range addresses) = 0;
    /// They are no longer.
    virtual void retract(std::size_t rule, Range addresses) = 0;

    /// Before the program gets pages that are not faulted in.
    virtual void occupy(std::size_t rule, Range pages) = 0;
    /// The same for pages that are no heap's, and are in the object index. It binds them, and moves none.
    virtual void adopt(std::size_t rule, Range pages) = 0;
    /// Once pages are discarded, or just before they are unmapped.
    virtual void vacate(std::size_t rule, Range pages) = 0;
    /// When the range has been bound anew, to put what has spilled back at its level.
    virtual void reassert(std::size_t rule, Range pages) = 0;
    /// The kernel has refused to lock some of the rule's pages.
    virtual void note_unpinned(std::size_t rule) = 0;

    /// How much has moved between the rule's levels so far.
    virtual Bytes moved(std::size_t rule) const = 0;
    /// How much of what the kernel has on the first level's nodes, and on others, was never charged there.
    virtual Bytes unaccounted(std::size_t rule, Bytes at_home, Bytes elsewhere) const = 0;

protected:
    ~Quota() = default;
};

}  // namespace memplace::arena
