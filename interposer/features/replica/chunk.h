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

/// All zeroes is an open chunk without blocks. Its lock guards all changes but those to `holds`, `used` and `pinned`.
struct Chunk {
    enum class State : std::uint8_t {
        kOpen,     ///< ordinary writable memory
        kWatched,  ///< the same, but write-protected
        kSealed,   ///< any part of it may be a mapping of a copy; write-protected unless `is_writable`
    };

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
