// Quantities of memory and time, and arithmetic on addresses. Safe anywhere, inside malloc too.
#pragma once

#include <cstdint>

namespace memplace {

using Bytes = std::uint64_t;
inline constexpr Bytes kKiB = Bytes{1} << 10;
inline constexpr Bytes kMiB = Bytes{1} << 20;
inline constexpr Bytes kGiB = Bytes{1} << 30;
inline constexpr Bytes kTiB = Bytes{1} << 40;
inline constexpr Bytes kUnlimited = ~Bytes{0};

using Nanoseconds = std::uint64_t;
inline constexpr Nanoseconds kMillisecond = 1'000'000;
inline constexpr Nanoseconds kSecond = 1'000'000'000;

using Address = std::uintptr_t;

/// `step` is a power of two.
constexpr std::uint64_t round_down(std::uint64_t value, std::uint64_t step) {
    return value & ~(step - 1);
}
constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t step) {
    return round_down(value + step - 1, step);
}

/// The addresses from `begin` up to, but without, `end`.
struct Range {
    Address begin = 0;
    Address end = 0;

    constexpr Bytes size() const { return end - begin; }
    constexpr bool empty() const { return end <= begin; }
    constexpr bool contains(Address address) const { return begin <= address && address < end; }
    /// The largest range within this one whose ends are multiples of `step`. It may be empty.
    constexpr Range interior(Bytes step) const { return {round_up(begin, step), round_down(end, step)}; }
    void* data() const { return reinterpret_cast<void*>(begin); }
    constexpr bool operator==(const Range&) const = default;
};

inline Address address_of(const void* pointer) {
    return reinterpret_cast<Address>(pointer);
}

}  // namespace memplace
