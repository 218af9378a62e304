// Quantities of memory and time, and arithmetic on addresses. Safe anywhere, inside malloc too.
#pragma once

#include <atomic>
#include <bit>
#include <concepts>
#include <cstdint>

namespace memplace {

/// A count of one unit. It converts to and from plain integers, as addresses and libc need. But it never converts to a
/// count of another unit, and the two cannot be added or compared.
template <typename Unit>
class Quantity {
public:
    Quantity() = default;
    constexpr Quantity(std::uint64_t count) : count_(count) {}
    constexpr explicit Quantity(std::floating_point auto count) : count_(static_cast<std::uint64_t>(count)) {}
    template <typename Other>
    Quantity(Quantity<Other>) = delete;
    constexpr operator std::uint64_t() const { return count_; }

    constexpr Quantity& operator++() { return *this += 1; }
    constexpr Quantity& operator--() { return *this -= 1; }
    constexpr Quantity& operator+=(Quantity more) { return *this = count_ + more.count_; }
    constexpr Quantity& operator-=(Quantity less) { return *this = count_ - less.count_; }
    constexpr Quantity& operator*=(std::uint64_t factor) { return *this = count_ * factor; }
    constexpr Quantity& operator/=(std::uint64_t divisor) { return *this = count_ / divisor; }

    /// nlohmann::json finds this by its name.
    friend void to_json(auto& json, Quantity quantity) { json = quantity.count_; }

private:
    std::uint64_t count_;
};

template <typename Left, typename Right>
constexpr Quantity<Left> operator+(Quantity<Left> left, Quantity<Right> right) {
    return left += right;
}
template <typename Left, typename Right>
constexpr Quantity<Left> operator-(Quantity<Left> left, Quantity<Right> right) {
    return left -= right;
}
template <typename Unit>
constexpr Quantity<Unit> operator*(Quantity<Unit> quantity, std::integral auto factor) {
    return quantity *= static_cast<std::uint64_t>(factor);
}
template <typename Unit>
constexpr Quantity<Unit> operator*(std::integral auto factor, Quantity<Unit> quantity) {
    return quantity * factor;
}
template <typename Unit>
constexpr Quantity<Unit> operator/(Quantity<Unit> quantity, std::integral auto divisor) {
    return quantity /= static_cast<std::uint64_t>(divisor);
}
template <typename Left, typename Right>
    requires(!std::same_as<Left, Right>)
bool operator<=>(Quantity<Left>, Quantity<Right>) = delete;
template <typename Left, typename Right>
    requires(!std::same_as<Left, Right>)
bool operator==(Quantity<Left>, Quantity<Right>) = delete;

using Bytes = Quantity<struct OfMemory>;
inline constexpr Bytes kKiB = Bytes{1} << 10;
inline constexpr Bytes kMiB = Bytes{1} << 20;
inline constexpr Bytes kGiB = Bytes{1} << 30;
inline constexpr Bytes kTiB = Bytes{1} << 40;
inline constexpr Bytes kUnlimited = ~Bytes{0};

constexpr Bytes bit_floor(Bytes size) {
    return std::bit_floor<std::uint64_t>(size);
}
constexpr Bytes bit_ceil(Bytes size) {
    return std::bit_ceil<std::uint64_t>(size);
}

using Nanoseconds = Quantity<struct OfTime>;
inline constexpr Nanoseconds kMillisecond = 1'000'000;
inline constexpr Nanoseconds kSecond = 1'000'000'000;
inline constexpr Nanoseconds kForever = ~Nanoseconds{0};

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

inline bool is_zero(Range memory) {
    const auto* bytes = static_cast<const unsigned char*>(memory.data());
    return bytes[0] == 0 && __builtin_memcmp(bytes, bytes + 1, memory.size() - 1) == 0;
}

inline Address address_of(const void* pointer) {
    return reinterpret_cast<Address>(pointer);
}

}  // namespace memplace

/// The general template has no arithmetic.
template <typename Unit>
struct std::atomic<memplace::Quantity<Unit>> : std::atomic<std::uint64_t> {  // NOLINT(bugprone-std-namespace-*)
    using Quantity = memplace::Quantity<Unit>;
    using Count = std::atomic<std::uint64_t>;
    using Count::Count;
    using Count::operator=;

    Quantity load(std::memory_order order = std::memory_order_seq_cst) const { return Count::load(order); }
    operator Quantity() const { return load(); }
    bool compare_exchange_weak(Quantity& expected, Quantity desired, auto... orders) {
        return compare_exchange_strong(expected, desired, orders...);
    }
    bool compare_exchange_strong(Quantity& expected, Quantity desired, auto... orders) {
        std::uint64_t found = expected;
        const bool is_exchanged = Count::compare_exchange_strong(found, desired, orders...);
        expected = found;
        return is_exchanged;
    }
};
