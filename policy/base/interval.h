// A range of whole numbers, such as ranks 0 to 3. Safe anywhere, inside malloc too.
#pragma once

#include <cstdint>

namespace memplace {

/// From `first` to `last`, both included.
struct Interval {
    std::uint32_t first = 0;
    std::uint32_t last = 0;
    constexpr bool contains(std::uint32_t number) const { return first <= number && number <= last; }
    constexpr bool operator==(const Interval&) const = default;
};

}  // namespace memplace
