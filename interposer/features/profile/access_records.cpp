#include "interposer/features/profile/access_records.h"

#include "interposer/features/profile/sharing.h"

namespace memplace::sample {

void AccessRecords::stock_up() {
    const auto is_short = [&] { return added_ < std::min(used_ + kBlanks, kMostRecords); };
    if (!is_short()) return;
    const TryLock lock(is_stocking_);
    while (lock && is_short()) {
        const auto blank = profile_.add(format::AccessRecord{});
        if (!blank) return;
        in_order_[added_] = blank.record;
        ++added_;
    }
}

format::AccessRecord* AccessRecords::of(std::uint32_t site, format::Stage stage) {
    std::size_t slot = slot_of(Address{site} << 32 | stage, kSlotBits);
    for (; slots_[slot] != nullptr; slot = (slot + 1) % slots_.size()) {
        if (slots_[slot]->site == site && slots_[slot]->stage == stage) return slots_[slot];
    }
    const std::uint32_t blanks = added_ - used_;
    if (stage != 0 && (blanks < kBlanks / 4 || used_ > kMostRecords * 3 / 4)) return of(site, 0);
    if (blanks == 0) return nullptr;
    format::AccessRecord* record = slots_[slot] = in_order_[used_++];
    record->site = site;
    record->stage = stage;
    return record;
}

}  // namespace memplace::sample
