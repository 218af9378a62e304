#include "interposer/features/budget/cells.h"

#include <algorithm>

#include "interposer/support/metadata.h"

namespace memplace::budget {

Cells::Region* Cells::find(Address address) const {
    Region* region = highest_;
    while (region != nullptr && region->begin > address) region = region->lower;
    return region != nullptr && address - region->begin < kRegion ? region : nullptr;
}

Cells::Region* Cells::find_or_add(Address address) {
    if (Region* known = find(address)) return known;
    Region* region = metadata::create_array<Region>(1).data();
    if (region == nullptr) return nullptr;
    region->begin = round_down(address, kRegion);
    region->counts[kVacant] = static_cast<std::uint32_t>(kRegion / cell_);
    std::fill_n(region->levels.begin(), kRegion / cell_, kVacant);
    region->lower = highest_;
    while (region->lower != nullptr && region->lower->begin > address) region->lower = region->lower->lower;
    Region*& from_below = region->lower != nullptr ? region->lower->higher : lowest_;
    region->higher = from_below;
    from_below = region;
    (region->higher != nullptr ? region->higher->lower : highest_) = region;
    return region;
}

void Cells::mark(Region& region, Range pages, bool is_there) {
    const Address end = std::min(pages.end, region.begin + kRegion);
    for (Address at = std::max(pages.begin, region.begin); at < end;) {
        const Address next = std::min(round_up(at + 1, kSmallestCell), end);
        const unsigned bits = ((1U << (next - at) / kPage) - 1) << at % kSmallestCell / kPage;
        std::uint16_t& word = region.pages[(at - region.begin) / kSmallestCell];
        word = static_cast<std::uint16_t>(is_there ? word | bits : word & ~bits);
        at = next;
    }
}

bool Cells::has_pages(Address cell) const {
    const Region* region = find(cell);
    if (region == nullptr) return false;
    const auto* first = &region->pages[(cell - region->begin) / kSmallestCell];
    return std::any_of(first, first + cell_ / kSmallestCell, [](std::uint16_t word) { return word != 0; });
}

bool Cells::occupy(Range pages) {
    for (Address at = round_down(pages.begin, kRegion); at < pages.end; at += kRegion) {
        if (find_or_add(at) == nullptr) return false;
    }
    for (Address at = round_down(pages.begin, kRegion); at < pages.end; at += kRegion) mark(*find(at), pages, true);
    for (Range left = cells_around(pages), run; run = first_run(kVacant, left), !run.empty(); left.begin = run.end)
        set(run, kPending);
    return true;
}

Range Cells::vacate(Range pages) {
    for (Address at = round_down(pages.begin, kRegion); at < pages.end; at += kRegion) {
        if (Region* region = find(at)) mark(*region, pages, false);
    }
    Range emptied = cells_around(pages);
    if (has_pages(emptied.begin)) emptied.begin += cell_;
    if (has_pages(emptied.end - cell_)) emptied.end -= cell_;
    return emptied;
}

Range Cells::first_run(Level level, Range within, Bytes most) const {
    for (const Region* region = lowest_; region != nullptr && region->begin < within.end; region = region->higher) {
        if (region->counts[level] == 0) continue;
        const Address end = std::min(within.end, region->begin + kRegion);
        Address begin = std::max(within.begin, region->begin);
        while (begin < end && level_at(*region, begin) != level) begin += cell_;
        if (begin >= end) continue;
        Range run{begin, begin};
        while (run.end < end && run.size() + cell_ <= most && level_at(*region, run.end) == level) run.end += cell_;
        return run;
    }
    return {};
}

Range Cells::last_run(Level level, Bytes most) const {
    const Region* region = highest_;
    while (region != nullptr && region->counts[level] == 0) region = region->lower;
    if (region == nullptr) return {};
    Address end = region->begin + kRegion;
    while (level_at(*region, end - cell_) != level) end -= cell_;
    Range run{end, end};
    while (run.begin > region->begin && run.size() + cell_ <= most && level_at(*region, run.begin - cell_) == level)
        run.begin -= cell_;
    return run;
}

void Cells::set(Range run, Level level) {
    Region& region = *find(run.begin);
    const Level before = level_at(region, run.begin);
    const auto count = static_cast<std::uint32_t>(run.size() / cell_);
    std::fill_n(&region.levels[(run.begin - region.begin) / cell_], count, level);
    region.counts[before] -= count;
    region.counts[level] += count;
    bytes_[before] -= run.size();
    bytes_[level] += run.size();
}

}  // namespace memplace::budget
