// Write-protects chunks, and withdraws a chunk's copies before anything writes to it, so that no thread reads a stale
// copy. Any thread may call it, in a signal handler too, and in a forked child whatever the parent's threads were
// doing.
#pragma once

#include <span>

#include "interposer/base/callback.h"
#include "interposer/features/replica/chunk.h"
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

    protected:
        ~Owner() = default;
    };

    /// `distances` lead from an address to its shadows, and are never destroyed.
    Protection(Range range, std::span<const Address> distances, Owner& owner);
    bool is_usable() const { return !locks_.empty(); }

    Range range() const { return range_; }
    std::span<const Address> distances() const { return distances_; }
    /// Null for an address where there has never been a block.
    Chunk* find(Address address) const { return chunks_.find(address); }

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

    /// Write-protects an open chunk, unless it is empty, held or pinned, or protection has ended.
    bool watch(Address address);
    /// No chunk is protected from now on. The caller then opens those that are.
    /// `is_late`: the writer may have hold of writable pages already, so those stay where they are.
    void end(bool is_late) {
        if (is_late) keeps_pages_ = true;
        has_ended_ = true;
    }
    bool has_ended() const { return has_ended_; }

    /// For these three, the caller has its Lock.
    void open(Address address, Chunk& chunk);
    /// It also counts the write, so that the chunk is left alone for a while.
    void open_for_write(Address address, Chunk& chunk);
    void withdraw_shadows(Range range, Chunk& chunk) const;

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

private:
    template <typename Each>
    void for_each_chunk(Range range, const Each& each) const;
    bool stop_writes(Range range, const Chunk& chunk) const;
    bool make_anonymous(Range range, bool keep_contents);

    Range range_;
    std::span<const Address> distances_;
    Owner& owner_;
    ByChunk<Chunk> chunks_;
    std::span<Mutex> locks_;  ///< all free in a forked child
    std::atomic<bool> has_ended_{false};
    std::atomic<bool> keeps_pages_{false};
};

}  // namespace memplace::replica
