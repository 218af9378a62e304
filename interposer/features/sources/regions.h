// The static data and the mappings that memplace follows, in the order of their addresses. The object index finds what
// holds one address; this table finds what lies in a range of any size, as munmap and mprotect need.
// Any thread may call it.
#pragma once

#include <optional>
#include <span>

#include "interposer/object/events.h"

namespace memplace::sources {

/// An object, or addresses that are reserved for one.
struct Region {
    bool is_reserved() const { return object.access == object::Access::kNone; }
    /// Of that address in its file. Anonymous memory counts from address 0.
    Bytes offset_of(Address address) const { return address - origin; }

    object::Object object;  ///< `entry` is null until it is in the index
    Address origin = 0;     ///< where the start of its file would lie
    bool is_private = true;
    bool is_cached = false;        ///< pages come from the page cache, which heeds no mapping's memory policy
    Bytes laid_out = 0;            ///< its size when its pages were last moved to their stripes
    const void* module = nullptr;  ///< of static data
};

class Regions {
public:
    using Filter = Callback<const Region&, bool&>;

    /// These two take no lock.
    bool empty() const { return highest_.load(std::memory_order_relaxed) == 0; }
    bool may_overlap(Range range) const {
        return range.begin < highest_.load(std::memory_order_relaxed) &&
               range.end > lowest_.load(std::memory_order_relaxed);
    }

    /// It overlaps no other. False if there is no memory.
    bool add(const Region& region);

    /// Removes the part within `range` of the first region for which `filter` sets its flag. What lies beside the range
    /// stays, and listeners hear of the split. Where there is no memory for that, the whole region is removed.
    std::optional<Region> take(Range range, Filter filter);

    /// A copy of the first region that overlaps the range.
    std::optional<Region> first_in(Range range);

    /// Notes that the program gives these pages other rights.
    void note_access(Range range, object::Access access);

private:
    struct Record : Region {
        Record* next = nullptr;
    };

    // For these, the caller holds the lock.
    std::size_t count_ending_after(Address address) const;
    bool insert(std::size_t position, const Region& region);
    void erase(std::size_t position);
    void note_extent();
    bool split(std::size_t position, Address at);

    Mutex mutex_;
    /// The highest address first: the kernel hands addresses out downwards, so most are added at the end.
    std::span<Record*> records_;
    std::size_t count_ = 0;
    std::atomic<Address> lowest_{0};
    std::atomic<Address> highest_{0};
    metadata::Recycler<Record> spares_;
};

}  // namespace memplace::sources
