#include "interposer/features/replica/mapping_budget.h"

#include "interposer/os/clock.h"
#include "interposer/os/proc.h"
#include "interposer/os/remapping.h"

namespace memplace::replica {

void MappingBudget::count() {
    const Nanoseconds start = os::now();
    most_ = static_cast<std::int64_t>(os::most_mappings());
    std::int64_t spare = most_ / 3 * 2;
    os::for_each_mapping([&](const os::Mapping&) { --spare; });
    spare_ = counted_spare_ = spare;
    counted_at_ = os::now();
    count_due_ = counted_at_ + kSecond + 500 * (counted_at_ - start);
}

void MappingBudget::update() {
    if (os::now() >= count_due_ || counted_spare_ - spare_ > most_ / 16) count();
}

bool MappingBudget::take(std::uint64_t mappings) {
    const auto wanted = static_cast<std::int64_t>(mappings);
    if (spare_ < wanted && (counted_spare_ - spare_ > most_ / 64 || os::now() - counted_at_ >= 5 * kSecond)) count();
    if (spare_ < wanted) return false;
    spare_ -= wanted;
    return true;
}

}  // namespace memplace::replica
