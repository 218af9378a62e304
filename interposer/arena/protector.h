// The interface through which a heap tells replication which of its pages are in use, since replication write-protects
// and remaps them. The heap calls it from any thread, with no lock held unless stated.
#pragma once

#include "policy/base/units.h"

namespace memplace::arena {

class Protector {
public:
    /// Addresses for the heap to grow in, like claim_lane's. Under the heap's lock.
    virtual Range claim_lane(Bytes size) = 0;
    /// Returns whether it has taken the place of the rule's own memory policy. Perhaps under the heap's lock.
    virtual bool bind(Range range) = 0;

    /// Before the program gets these pages.
    virtual void on_taken(Range range) = 0;
    /// Before they are free. They are writable, as far as the program has changed that, afterwards.
    virtual void on_returned(Range range) = 0;
    /// Before pages that are in use move to other addresses.
    virtual void on_leaving(Range range) = 0;
    /// Makes free pages read as zeroes. False if they stay as they are.
    virtual bool discard(Range range) = 0;

    /// Whether a mapping outside the heap holds further pages of the rule.
    virtual bool holds(Address mapping) const = 0;

protected:
    ~Protector() = default;
};

}  // namespace memplace::arena
