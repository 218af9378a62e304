#include "interposer/features/sources/regions.h"

#include <algorithm>

namespace memplace::sources {

std::size_t Regions::count_ending_after(Address address) const {
    const std::span used = records_.first(count_);
    const auto ends_after = [&](const Record* record) { return record->object.range.end > address; };
    return static_cast<std::size_t>(std::ranges::partition_point(used, ends_after) - used.begin());
}

bool Regions::insert(std::size_t position, const Region& region) {
    if (count_ == records_.size()) {
        const std::span larger = metadata::create_array<Record*>(std::max<std::size_t>(2 * count_, 64));
        if (larger.empty()) return false;
        std::ranges::copy(records_, larger.begin());
        records_ = larger;
    }
    Record* record = spares_.take();
    if (record == nullptr) return false;
    static_cast<Region&>(*record) = region;
    const std::span shifted = records_.first(++count_).subspan(position);
    std::shift_right(shifted.begin(), shifted.end(), 1);
    shifted.front() = record;
    note_extent();
    return true;
}

void Regions::erase(std::size_t position) {
    spares_.give(*records_[position]);
    const std::span shifted = records_.first(count_--).subspan(position);
    std::shift_left(shifted.begin(), shifted.end(), 1);
    note_extent();
}

void Regions::note_extent() {
    lowest_.store(count_ == 0 ? 0 : records_[count_ - 1]->object.range.begin, std::memory_order_relaxed);
    highest_.store(count_ == 0 ? 0 : records_[0]->object.range.end, std::memory_order_relaxed);
}

/// The upper part takes the position, and the lower one the next.
bool Regions::split(std::size_t position, Address at) {
    object::Object& lower = records_[position]->object;
    if (!insert(position, *records_[position])) return false;
    object::Object& upper = records_[position]->object;
    if (lower.entry != nullptr) {
        upper.entry = object::Index::of_process()->split(*lower.entry, at);
        if (upper.entry == nullptr) {
            erase(position);
            return false;
        }
        object::for_each_listener([&](object::Listener& listener) { listener.on_split(*lower.entry, *upper.entry); });
    }
    lower.range.end = upper.range.begin = at;
    return true;
}

bool Regions::add(const Region& region) {
    const Lock lock(mutex_);
    return insert(count_ending_after(region.object.range.begin), region);
}

std::optional<Region> Regions::take(Range range, Filter filter) {
    const Lock lock(mutex_);
    for (std::size_t position = count_ending_after(range.begin); position-- > 0;) {
        const Range whole = records_[position]->object.range;
        if (whole.begin >= range.end) break;
        bool is_wanted = false;
        filter(*records_[position], is_wanted);
        if (!is_wanted) continue;
        if (whole.begin < range.begin) split(position, range.begin);
        if (whole.end > range.end && split(position, range.end)) ++position;
        const Region taken = *records_[position];
        erase(position);
        return taken;
    }
    return std::nullopt;
}

std::optional<Region> Regions::first_in(Range range) {
    const Lock lock(mutex_);
    const std::size_t count = count_ending_after(range.begin);
    if (count == 0 || records_[count - 1]->object.range.begin >= range.end) return std::nullopt;
    return *records_[count - 1];
}

void Regions::note_access(Range range, object::Access access) {
    const Lock lock(mutex_);
    for (std::size_t position = count_ending_after(range.begin); position-- > 0;) {
        object::Object& object = records_[position]->object;
        if (object.range.begin >= range.end) break;
        if (object.entry != nullptr && object.access != access)
            object.entry->access = object.access = object::Access::kMixed;
    }
}

}  // namespace memplace::sources
