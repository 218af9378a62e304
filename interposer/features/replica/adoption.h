// Finds chunks for the objects beyond the heap. Any thread may call it, in a signal handler too, but only one at a time
// may add stand-ins.
//
// A new mapping is put among the protected addresses, so its loads are steered like those of a heap. Static data lies
// where the loader has put it. It gets a stand-in there: addresses at which nothing is mapped, but which have its
// chunks' records and its shadows.
#pragma once

#include <array>
#include <atomic>
#include <optional>

#include "interposer/base/callback.h"
#include "interposer/features/replica/chunk.h"

namespace memplace::replica {

class Adoption {
public:
    /// `addresses` are the protected ones that no heap has. They may be empty.
    explicit Adoption(Range addresses);

    /// Where a new mapping of that size should go; 0 if it does not fit.
    Address address_for_mapping(Bytes size);
    /// Returns whether the pages lie where mappings go. Their chunks are then among `in_use`.
    bool note_mapping(Range pages);
    /// The next mapping may take the addresses of one that was the last.
    void note_unmapped(Range pages);
    bool is_for_mappings(Address address) const { return mappings_.contains(address); }

    /// Returns the shift from the pages to their stand-in. Nothing if there is no room.
    /// `is_lasting`: their module is never unloaded.
    std::optional<Address> add_stand_in(Range pages, bool is_lasting);
    void remove_stand_ins_within(Range pages);
    /// Calls `each` with the part of any range that lies in an object with a stand-in, and the shift to that.
    void for_each_stand_in(Range range, Callback<Range, Address> each) const;

    /// Calls `each` with the stand-ins that are not lasting, among the first `count` that have ever been made.
    void for_each_unloadable(std::size_t count, Callback<Range> each) const;
    std::size_t stand_in_count() const { return record_count_; }

    /// The addresses of all chunks that have ever had an object.
    std::array<Range, 2> in_use() const {
        return {Range{mappings_.begin, top_of_mappings_}, Range{stand_ins_.begin, next_stand_in_}};
    }

private:
    struct StandIn {
        Address shift;
        Address begin;
        Range if_unloadable;       ///< the stand-in itself, or empty
        std::atomic<Address> end;  ///< 0 unless it is in use
    };

    Range mappings_;
    Range stand_ins_;
    std::atomic<Address> next_mapping_;
    std::atomic<Address> top_of_mappings_;
    std::atomic<Address> next_stand_in_;
    std::span<StandIn> records_;
    std::atomic<std::size_t> record_count_{0};
};

}  // namespace memplace::replica
