// What the kernel, a device or another process is about to write, none of which faults on a protected page.
// Any thread may use it with any address, in a signal handler too. It does nothing unless a rule replicates.
#pragma once

#include <cstdint>

#include "interposer/features/replica/protection.h"

namespace memplace::replica {

class ForeignWrites {
public:
    /// At our start.
    static void prepare();

    ForeignWrites();
    ForeignWrites(const ForeignWrites&) = delete;
    /// A call that is cancelled or left by longjmp never gets here. Its holds end with the thread, or when the thread
    /// next holds memory from the same place on its stack.
    ~ForeignWrites();

    bool is_active() const { return protection_ != nullptr; }
    /// Whether the address may be that of a replicated block.
    bool concerns(Address address) const { return protection_ != nullptr && protection_->range().contains(address); }

    /// Opens the buffer, and keeps it open while this lives.
    void hold(Address buffer, Bytes size);
    void hold(const void* buffer, Bytes size) { hold(address_of(buffer), size); }
    /// From there to the end of the block, for a buffer whose size is not known.
    void hold_rest_of_block(Address inside);
    /// The same as `hold`, for a call after which the program expects zeroes.
    void hold_for_discarding(Address buffer, Bytes size);
    bool holds_any() const { return last_ != nullptr; }

    /// Opens the blocks that the buffer touches, until they are freed.
    void pin(Address buffer, Bytes size) const;
    /// For a buffer whose size is not known.
    void pin_block(Address inside) const;

    /// One of the thread's holds. They do not lie on its stack, so that they can be found once that is gone.
    struct Hold {
        std::atomic<const ForeignWrites*> owner;
        Range range;
    };

private:
    Protection* protection_;
    Hold* holds_ = nullptr;
    Hold* last_ = nullptr;
};

}  // namespace memplace::replica
