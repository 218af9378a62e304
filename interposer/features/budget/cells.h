// Knows which pages of one rule may be faulted in, and at which level each cell of its addresses lies. It makes no
// system call on the pages themselves. The caller serialises its use.
//
// A cell is vacant unless it has such a page. All ranges of pages may be given again: nothing is counted twice.
#pragma once

#include <array>
#include <cstdint>

#include "policy/plan/tiers.h"

namespace memplace::budget {

class Cells {
public:
    /// An index into the rule's levels, or one of the two below.
    using Level = std::uint8_t;
    static constexpr Level kPending = plan::kMostLevels;  ///< it has pages, and no level yet
    static constexpr Level kVacant = kPending + 1;

    static constexpr Bytes kSmallestCell = 64 * kKiB;
    static constexpr Range kEverywhere{0, ~Address{0}};

    explicit Cells(Bytes cell) : cell_(cell) {}

    Bytes cell() const { return cell_; }
    Range cells_around(Range pages) const { return {round_down(pages.begin, cell_), round_up(pages.end, cell_)}; }
    Bytes bytes_at(Level level) const { return bytes_[level]; }

    /// Vacant cells that get pages become kPending. False if there is no memory for their records.
    bool occupy(Range pages);
    /// Returns the cells that have no pages any more. They keep their levels until `set` makes them kVacant.
    Range vacate(Range pages);

    /// The lowest run of cells at that level, of at most `most` bytes. A long run may come in parts. Empty if there is
    /// none.
    Range first_run(Level level, Range within, Bytes most = kUnlimited) const;
    Range last_run(Level level, Bytes most) const;
    /// `run` is from one of those two.
    void set(Range run, Level level);

private:
    static constexpr Bytes kRegion = kGiB;
    static constexpr Bytes kPage = 4 * kKiB;

    struct Region {
        Address begin;
        Region* lower;
        Region* higher;
        std::array<std::uint32_t, kVacant + 1> counts;
        std::array<Level, kRegion / kSmallestCell> levels;
        std::array<std::uint16_t, kRegion / kSmallestCell> pages;  ///< a bit for each
    };
    static_assert(kSmallestCell / kPage == 16);

    Region* find(Address address) const;
    Region* find_or_add(Address address);
    static void mark(Region& region, Range pages, bool is_there);
    bool has_pages(Address cell) const;
    Level level_at(const Region& region, Address cell) const { return region.levels[(cell - region.begin) / cell_]; }

    Bytes cell_;
    Region* lowest_ = nullptr;
    Region* highest_ = nullptr;
    std::array<Bytes, kVacant + 1> bytes_{};  ///< that of kVacant means nothing
};

}  // namespace memplace::budget
