// Blocks that the program has lent to MPI for a transfer. Any thread may call it.
//
// A loan keeps its block open while any transfer uses it, and a little longer, so that a buffer in steady use costs
// next to nothing for each call. MPI may keep the block's pages registered with a device beyond that. So a loan ends by
// telling MPI that they are gone, and only then can they be sealed.
#pragma once

#include "interposer/features/replica/protection.h"

namespace memplace::replica {

class Loans {
public:
    struct Loan {
        std::atomic<std::uint32_t> state;  ///< kFree, kChanging, or kIdle plus the number of transfers
        std::atomic<Address> begin;
        std::atomic<Address> end;
        std::atomic<bool> was_used;  ///< since the sealing thread last looked
        Range held;
    };

    explicit Loans(Protection& protection) : protection_(protection) {}

    /// Takes addresses of chunks. Null if there are too many loans.
    Loan* take(Range range);
    static void give_back(Loan& loan) { --loan.state; }
    /// Whether a transfer that is under way has all of the range.
    bool is_in_use(Range range) const;
    /// For a transfer whose end will not be seen.
    void pin_and_give_back(Loan& loan);

    /// For the sealing thread, in each round. `is_wanted` sets its flag for a chunk that may be sealed.
    void end_idle(Callback<Address, const Chunk&, bool&> is_wanted);

private:
    enum : std::uint32_t { kFree, kChanging, kIdle };
    static constexpr unsigned kSlotBits = 12;

    Protection& protection_;
    std::span<Loan> loans_ = metadata::create_array<Loan>(std::size_t{1} << kSlotBits);
    std::atomic<std::size_t> count_{0};
    Nanoseconds looked_at_ = 0;
};

}  // namespace memplace::replica
