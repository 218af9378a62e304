// Turns write-protected chunks into mappings of their copies: it finds those that exist, writes the rest, and maps them
// over the originals and the shadows. Only the sealing thread uses it.
//
// The program may open a chunk between any two steps. That chunk then drops out.
#pragma once

#include "interposer/features/replica/copy_threads.h"
#include "interposer/features/replica/cover.h"
#include "interposer/features/replica/protection.h"
#include "interposer/features/replica/replicated_rule.h"

namespace memplace::replica {

/// The sealing thread's own record of a chunk. All zeroes is one that it has not touched.
struct Account {
    std::array<Cover, plan::kMaxCopies> covers;  ///< by place
    bool has_been_replaced;
    std::uint32_t version;      ///< of the arrangement that is wholly in place, or 0
    bool is_ours;               ///< this sealing thread has protected it, and not that of a parent process
    std::uint32_t own_pages;    ///< that it had when it was left writable
    bool is_sparse;             ///< too much so for a copy, when it was last quiet
    bool is_refused;            ///< its file may not be copied
    Nanoseconds checked_until;  ///< for writes, while it is writable
    Nanoseconds covered_at;
    Nanoseconds alias_due;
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

    Sealer(Protection& protection, Catalog& catalog, CopyThreads& threads)
        : protection_(protection), catalog_(catalog), threads_(threads), accounts_(protection.range()) {}

    Account* account_of(Address chunk) { return accounts_.make(chunk); }

    /// ENOSPC if `check_room` has objected.
    os::Error seal(const Batch& batch);
    /// For a chunk that has been opened.
    void forget(Account& account);
    /// Lets go of all copies of a chunk but the one that stands in for its own pages. That takes no memory.
    void keep_one_copy(Address address, Chunk& chunk, Account& account);

private:
    /// What is missing of a batch in one place.
    struct Job {
        os::Name turn;
        unsigned slots = 0;
        os::MemoryFile file;
        os::Error error = 0;
    };

    template <typename Each>
    void for_each_protected(const Batch& batch, const Each& each);
    void admit(const Batch& batch);
    void leave_writable(Address address, Chunk& chunk, Account& account);
    os::Error find_missing(const Batch& batch, std::size_t place, Job& job);
    unsigned find_covers(const Batch& batch, std::size_t place);
    bool await_turn(std::uint64_t place, Nanoseconds patience, os::Name& turn);
    void write_missing(const Batch& batch, std::size_t place, Job& job);
    os::Error take_written(const Batch& batch, std::size_t place, Job& job);
    os::Error install(const Batch& batch, std::size_t place, Address address, Chunk& chunk, Account& account);

    Protection& protection_;
    Catalog& catalog_;
    CopyThreads& threads_;
    ByChunk<Account> accounts_;
    metadata::Recycler<Piece> spare_;
    Nanoseconds impatient_until_ = 0;
};

}  // namespace memplace::replica
