// Replicated memory is sealed and opened in chunks of one huge page. Any thread may read these records.
#pragma once

#include <array>
#include <atomic>
#include <span>

#include "interposer/features/replica/write_history.h"
#include "interposer/support/metadata.h"

namespace memplace::replica {

inline constexpr Bytes kChunk = 2 * kMiB;
/// The smallest page that there is.
inline constexpr Bytes kSmallPage = 4 * kKiB;
inline constexpr unsigned kMostPages = kChunk / kSmallPage;

constexpr Range chunk_at(Address address) {
    return {round_down(address, kChunk), round_down(address, kChunk) + kChunk};
}

struct MappedFile;

/// All zeroes is an open chunk of a heap, without blocks. Its lock guards all changes but those to `holds`, `used` and
/// `pinned`.
///
/// A chunk is known by its address among the protected ones. That is the program's own address for it, or for static
/// data a stand-in.
struct Chunk {
    enum class State : std::uint8_t {
        kOpen,     ///< as the program has mapped it
        kWatched,  ///< the same, but write-protected
        kSealed,   ///< any part of it may be a mapping of a copy; write-protected unless `is_writable`
    };
    enum class Kind : std::uint8_t {
        kWritable,
        kConstant,  ///< the program may only read it, so it needs no protection
        kFile,      ///< the same, but it changes with its file
    };

    /// What counts of the chunk at `address`: an object may begin or end within it.
    Range part_of(Address address) const { return {chunk_at(address).begin + front, chunk_at(address).end - back}; }
    /// The same where the program has it.
    Range pages_of(Address address) const { return part_of(address - shift); }
    bool is_whole() const { return front == 0 && back == 0; }
    bool overlaps(Range range) const {
        const Range part = part_of(range.begin);
        return range.begin < part.end && part.begin < range.end;
    }
    /// Whether all that the program may read within it counts, so that a checked load can be told of its copies.
    bool is_all_there_is() const { return is_whole() || (is_adopted && shift == 0); }
    Bytes counted_bytes() const { return std::min<Bytes>(used.load(), kChunk - front - back); }
    bool is_read_only() const { return kind != Kind::kWritable; }
    /// Whether the kernel may write to it, or take hold of its pages, with nothing done first.
    bool is_ordinary() const { return state == State::kOpen && !is_aliased; }

    bool is_pinned() const {
        return std::ranges::any_of(pinned, [](const std::atomic<std::uint64_t>& word) { return word != 0; });
    }

    /// It leaves kOpen before the first step, and returns after the last. So whenever a fork comes, the child can open
    /// it.
    std::atomic<State> state;
    std::atomic<bool> has_copies;  ///< all shadows are in place
    bool may_have_shadows;
    /// It is sealed with one copy, and has been left to copy-on-write. So it may have pages that were written since.
    bool is_writable;
    bool maps_file;  ///< though it is open, since its pages could not be replaced
    /// It is not sealed, but is a shared mapping that the shadows show too, so that steered loads need not avoid it.
    std::atomic<bool> is_aliased;
    std::atomic<bool> is_requested;  ///< under a rule that replicates only on request
    bool is_adopted;                 ///< it is not a heap's
    Kind kind;
    std::uint32_t front;
    std::uint32_t back;
    Address shift;                  ///< from the program's address to the chunk's
    std::atomic<std::size_t> rule;  ///< if it is adopted
    MappedFile* file;
    Address spare;  ///< of a file's chunk that is not open: a second mapping of it, to take the place of the copy
    WriteHistory history;
    std::atomic<std::uint32_t> openings;
    std::atomic<std::uint32_t> holds;  ///< calls under way in which the kernel may write here
    std::atomic<std::uint32_t> used;   ///< bytes in blocks and slabs
    std::atomic<Nanoseconds> since;    ///< in this state
    /// The pages that something other than this process's CPUs may write to, or whose protection the program has set.
    std::array<std::atomic<std::uint64_t>, kMostPages / 64> pinned;
};

/// A record for each chunk of a range, made when it is first needed and valid as all zeroes. It takes no lock.
template <typename Record>
class ByChunk {
public:
    explicit ByChunk(Range range)
        : begin_(range.begin), leaves_(metadata::create_array<std::atomic<Record*>>(range.size() / kLeaf)) {}

    /// For any address. Null if it has no record.
    Record* find(Address address) const {
        const std::size_t index = (address - begin_) / kLeaf;
        Record* leaf = index < leaves_.size() ? leaves_[index].load(std::memory_order_acquire) : nullptr;
        return leaf == nullptr ? nullptr : leaf + address % kLeaf / kChunk;
    }

    /// Calls `each` with the address and the record of those chunks of the range that have one.
    void for_each(Range range, const auto& each) const {
        for (Address address = range.begin; address < range.end;) {
            Record* record = find(address);
            if (record != nullptr) each(address, *record);
            address = round_up(address + 1, record == nullptr ? kLeaf : kChunk);
        }
    }

    /// Null if it lies outside the range, or there is no memory.
    Record* make(Address address) {
        const std::size_t index = (address - begin_) / kLeaf;
        if (index < leaves_.size() && leaves_[index].load(std::memory_order_acquire) == nullptr) {
            Record* none = nullptr;
            leaves_[index].compare_exchange_strong(none, metadata::create_array<Record>(kLeaf / kChunk).data());
        }
        return find(address);
    }

private:
    static constexpr Bytes kLeaf = kGiB;  ///< the range's ends are multiples of it

    Address begin_;
    std::span<std::atomic<Record*>> leaves_;
};

}  // namespace memplace::replica
