// What the kernel, a device or another process is about to write, none of which faults on a protected page.
// Any thread may use it with any address, in a signal handler too. It does nothing unless a rule replicates.
#pragma once

#include <array>

#include "interposer/replica/protection.h"

namespace memplace::replica {

class ForeignWrites {
public:
    ForeignWrites();
    ForeignWrites(const ForeignWrites&) = delete;
    /// A call that is cancelled or left by longjmp never gets here, and its buffers are then never sealed again.
    ~ForeignWrites();

    /// Opens the buffer, and keeps it open while this lives.
    void hold(Address buffer, Bytes size);
    void hold(const void* buffer, Bytes size) { hold(address_of(buffer), size); }
    bool holds_any() const { return count_ > 0; }

    /// Opens the blocks that the buffer touches, until they are freed.
    void pin(Address buffer, Bytes size) const;
    /// For a buffer whose size is not known.
    void pin_block(Address inside) const;

private:
    Protection* protection_;
    std::size_t count_ = 0;
    std::array<Range, 16> held_;
};

}  // namespace memplace::replica
