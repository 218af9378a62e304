// Write-protects chunks, and withdraws a chunk's copies before anything writes to it, so that no thread reads a stale
// copy. Any thread may call it, in a signal handler too, and in a forked child whatever the parent's threads were
// doing. Addresses are those of chunks, unless stated.
#pragma once

#include <span>

#include "interposer/base/callback.h"
#include "interposer/features/replica/chunk.h"
#include "interposer/features/replica/mapping_budget.h"
#include "interposer/os/process.h"
#include "interposer/os/remapping.h"
#include "interposer/support/lock.h"

namespace memplace::replica {

class Protection {
public:
    /// What the chunks' owner adds.
    class Owner {
    public:
        /// Gives `fresh` memory the policy and the page size that suit the chunk at `address`. `is_dense`: nearly all
        /// of it is about to be written.
        virtual void prepare(Range fresh, Address address, bool is_dense) = 0;
        virtual void on_sealed_written(Address address) = 0;
        /// In the order of their addresses.
        virtual void for_each_chunk_in_use(Callback<Address, Chunk&> each) = 0;

    protected:
        ~Owner() = default;
    };

    /// `distances` lead from an address to its shadows, and are never destroyed.
    Protection(Range range, std::span<const Address> distances, Owner& owner);
    bool is_usable() const { return !locks_.empty(); }

    Range range() const { return range_; }
    std::span<const Address> distances() const { return distances_; }
    MappingBudget& mappings() { return mappings_; }
    /// Null for an address where there has never been a block.
    Chunk* find(Address address) const { return chunks_.find(address); }

    const ByChunk<Chunk>& chunks() const { return chunks_; }

    /// While it lives, the chunk keeps its state. So if that is not kOpen, it stays mapped, and keeps its contents
    /// unless it is writable.
    class Lock {
    public:
        Lock(const Protection& protection, Address address)
            : lock_(protection.locks_[address / kChunk % protection.locks_.size()]) {}

    private:
        os::BlockedSignals blocked_;
        UngatedLock lock_;
    };

    /// Write-protects an open chunk, unless it is empty, held or pinned, or protection has ended. The caller has its
    /// Lock.
    bool watch(Address address, Chunk& chunk);
    /// Opens all writable chunks, or with `includes_read_only` all, and for good.
    /// `is_late`: the writer may have hold of writable pages already, so those stay where they are.
    void end(bool is_late, bool includes_read_only);
    bool has_ended_for(const Chunk& chunk) const { return chunk.is_read_only() ? has_ended_for_all_ : has_ended_; }
    bool has_ended() const { return has_ended_; }
    bool has_ended_for_all() const { return has_ended_for_all_; }

    // For these four, the caller has its Lock.
    void open(Address address, Chunk& chunk);
    /// It also counts the write, so that the chunk is left alone for a while.
    void open_for_write(Address address, Chunk& chunk);
    void withdraw_shadows(Address address, Chunk& chunk) const;
    /// For the sealing thread, and a chunk that keeps being written. It fails if too many are aliased.
    bool alias(Address address, Chunk& chunk);

    /// A forked child must not share its parent's writes, so no chunk is aliased from the first call to the second.
    void before_fork();
    void after_fork(bool is_child);

    /// Whether a fault at that address was caused by us. The access can then be made again.
    bool on_fault(Address address);

    /// Keeps any range open, for as long as the kernel may write to it. Returns what to release.
    Range hold(Range range);
    void release(Range held);
    /// Keeps the range open until it is returned.
    void pin(Range range);
    bool is_pinned(Address address) const;
    /// Puts zeroes in the parts of a held range that still map a copy, which discarding would bring back. False if
    /// that fails.
    bool detach_from_files(Range range);

    // For the heap: see arena::Protector. The first returns false if the range cannot be looked after.
    bool take(Range range);
    void give_back(Range range);
    bool discard(Range range);

    /// What the chunks of an object beyond the heap have in common.
    struct Origin {
        Chunk::Kind kind;
        std::size_t rule;
        Address shift = 0;
        MappedFile* file = nullptr;
    };
    /// Looks after those pages, as far as their chunks are not another object's.
    void adopt(Range range, const Origin& origin);
    enum class Contents : std::uint8_t { kKept, kDropped, kGone };
    /// Ends that. With kGone the addresses are another's already.
    void disown(Range range, Contents contents);

    /// Under a rule that replicates only on request.
    void request(Range range);
    void withdraw_request(Range range);

    /// Calls `each` with the parts of any range that lie in one chunk, and that chunk.
    void for_each_chunk(Range range, Callback<Range, Chunk&> each) const;

private:
    static constexpr std::size_t kMostAliases = 64;

    bool make_records(Range range);
    void give_back_pages(Address address, Chunk& chunk);
    bool stop_writes(Range range, const Chunk& chunk) const;
    bool make_anonymous(Address address, const Chunk& chunk, bool keep_contents);
    void relieve_mappings();
    void end_aliases();

    Range range_;
    std::span<const Address> distances_;
    Owner& owner_;
    ByChunk<Chunk> chunks_;
    std::span<Mutex> locks_;  ///< all free in a forked child
    std::atomic<bool> has_ended_{false};
    std::atomic<bool> has_ended_for_all_{false};
    std::atomic<bool> keeps_pages_{false};
    MappingBudget mappings_;
    std::array<std::atomic<Address>, kMostAliases> aliases_{};  ///< some may have ceased to be
    std::atomic<unsigned> forks_under_way_{0};
};

}  // namespace memplace::replica
