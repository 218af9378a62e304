// Turns write-protected chunks into mappings of their copies: it finds those that exist, writes the rest, and maps them
// over the originals and the shadows. Only the sealing thread uses it.
//
// The program may open a chunk between any two steps. That chunk then drops out.
#pragma once

#include "interposer/features/replica/cover.h"
#include "interposer/features/replica/protection.h"
#include "interposer/features/replica/replicated_rule.h"

namespace memplace::replica {

/// The sealing thread's own record of a chunk. All zeroes is one that it has not touched.
struct Account {
    std::array<Cover, plan::kMaxCopies> covers;  ///< by place
    std::uint32_t mappings;
    std::uint32_t version;      ///< of the arrangement that is wholly in place, or 0
    bool is_ours;               ///< this sealing thread has protected it, and not that of a parent process
    std::uint32_t own_pages;    ///< that it had when it was left writable
    bool is_sparse;             ///< too much so for a copy, when it was last quiet
    Nanoseconds checked_until;  ///< for writes, while it is writable
    Nanoseconds covered_at;
    Nanoseconds due;  ///< for sealing while it is watched; else for the next look
};

class Sealer {
public:
    struct Batch {
        ReplicatedRule& replicated;
        const Arrangement& arrangement;
        std::uint32_t version;
        std::span<const Address> chunks;
        /// Sets its last argument if a copy of what is yet to be sealed would not fit in that place.
        Callback<const Place&, bool&> check_room;
    };

    Sealer(Protection& protection, Catalog& catalog);

    Account* account_of(Address chunk) { return accounts_.make(chunk); }
    /// Whether the process can afford so many more mappings.
    bool has_mappings_for(std::uint64_t count) const { return mappings_ + count <= most_mappings_; }

    /// ENOSPC if `check_room` has objected.
    os::Error seal(const Batch& batch);
    /// For a chunk that has been opened.
    void forget(Account& account);

private:
    template <typename Each>
    void for_each_protected(const Batch& batch, const Each& each);
    void admit(const Batch& batch);
    void leave_writable(Address address, Chunk& chunk, Account& account);
    os::Error cover(const Batch& batch, std::size_t place);
    unsigned find_covers(const Batch& batch, std::size_t place);
    bool await_turn(std::uint64_t place, os::Name& turn);
    os::Error write_missing(const Batch& batch, std::size_t place, unsigned slots, bool is_out_of_turn);
    os::Error install(const Batch& batch, std::size_t place, Address address, Chunk& chunk, Account& account);

    Protection& protection_;
    Catalog& catalog_;
    ByChunk<Account> accounts_;
    metadata::Recycler<Piece> spare_;
    std::uint64_t mappings_ = 0;
    std::uint64_t most_mappings_;
    Nanoseconds impatient_until_ = 0;
};

}  // namespace memplace::replica
