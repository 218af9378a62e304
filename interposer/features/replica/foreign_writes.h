// What the kernel, a device or another process is about to write, none of which faults on a protected page.
// Any thread may use it with any address, in a signal handler too. It does nothing unless a rule replicates.
#pragma once

#include <cstdint>

#include "interposer/features/replica/loans.h"

namespace memplace::replica {

class Replicas;

/// The loans of one transfer.
struct Borrowed {
    void give_back();
    void pin_and_give_back();

    std::array<Loans::Loan*, 6> loans;
    std::size_t count;
};

class ForeignWrites {
public:
    /// At our start.
    static void prepare();

    ForeignWrites();
    ForeignWrites(const ForeignWrites&) = delete;
    /// A call that is cancelled or left by longjmp never gets here. Its holds end with the thread, or when the thread
    /// next holds memory from the same place on its stack.
    ~ForeignWrites();

    bool is_active() const { return replicas_ != nullptr; }
    /// Whether the address may be that of a replicated block.
    bool concerns(Address address) const;

    /// Opens the buffer, and keeps it open while this lives.
    void hold(Address buffer, Bytes size);
    void hold(const void* buffer, Bytes size) { hold(address_of(buffer), size); }
    /// From there to the end of the block, for a buffer whose size is not known.
    void hold_rest_of_block(Address inside);
    /// The same as `hold`, for a call after which the program expects zeroes.
    void hold_for_discarding(Address buffer, Bytes size);
    /// The same as `hold`, for a call that makes the buffer writable.
    void hold_for_unprotecting(Address buffer, Bytes size);
    bool holds_any() const { return last_ != nullptr || borrowed_.count > 0; }

    /// Opens the blocks that the buffer touches, until they are freed.
    void pin(Address buffer, Bytes size);
    /// For a buffer whose size is not known.
    void pin_block(Address inside);
    /// From now on those two only borrow the blocks, for as long as this lives. See loans.h.
    void borrow_instead_of_pinning() { borrows_ = true; }
    /// For a transfer that outlasts its call.
    Borrowed take_borrowed() { return std::exchange(borrowed_, {}); }

    /// Runs a call of MPI's. A borrowed block that MPI registers with a device meanwhile needs no pin, since the end of
    /// its loan ends the registration.
    static void within_mpi(Callback<> call);

    /// Before a call that may start a process with a copy of this one's memory, past the handlers of `fork`.
    void before_bare_fork() const;

    /// One of the thread's holds. They do not lie on its stack, so that they can be found once that is gone.
    struct Hold {
        std::atomic<const ForeignWrites*> owner;
        Range range;
    };

private:
    void hold_protected(Range range);
    void keep_open(Range range);
    Range rest_of_block(Address inside) const;

    Replicas* replicas_;
    Borrowed borrowed_{};
    bool borrows_ = false;
    Hold* holds_ = nullptr;
    Hold* last_ = nullptr;
};

}  // namespace memplace::replica
