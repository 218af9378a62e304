#include "interposer/features/replica/steer/copy_table.h"

#include "interposer/features/replica/steer/layout.h"
#include "interposer/os/memory.h"
#include "interposer/os/remapping.h"

namespace memplace::steer {

bool CopyTable::open() {
    bytes_ = os::map_wiped_on_fork(Layout::kEndOfAddresses / kStep);
    if (!bytes_.empty()) os::advise_huge_pages(bytes_, false);
    return !bytes_.empty();
}

void CopyTable::close() {
    os::unmap(bytes_);
}

std::atomic_ref<std::uint8_t> CopyTable::byte_of(Address address) const {
    return std::atomic_ref(static_cast<std::uint8_t*>(bytes_.data())[address % Layout::kEndOfAddresses / kStep]);
}

bool CopyTable::add(Address address, Address stand_in) {
    std::size_t index = 1;
    while (index < shift_count_ && shifts_[index] != stand_in - address) ++index;
    if (index == shifts_.size()) return false;
    if (index == shift_count_) shifts_[shift_count_++] = stand_in - address;
    byte_of(address) = static_cast<std::uint8_t>(index);
    return true;
}

void CopyTable::remove(Address address) {
    byte_of(address) = 0;
}

void CopyTable::clear() {
    os::discard(bytes_);
}

}  // namespace memplace::steer
