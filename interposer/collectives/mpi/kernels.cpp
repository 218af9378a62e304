#include "interposer/collectives/mpi/kernels.h"

#include <cstdint>
#include <cstring>
#include <functional>

namespace memplace::collectives {
namespace {

template <typename Value>
Value load(const std::byte* from) {
    Value value;
    std::memcpy(&value, from, sizeof value);
    return value;
}

template <typename Value>
Value larger(Value left, Value right) {
    return left > right ? left : right;
}

template <typename Value>
Value smaller(Value left, Value right) {
    return left < right ? left : right;
}

template <typename Value, auto kApply>
void elementwise(const void* /*context*/, std::byte* out, const std::byte* left, const std::byte* right,
                 std::size_t bytes) {
    using Item [[gnu::aligned(1), gnu::may_alias]] = Value;
    Item* const results = reinterpret_cast<Item*>(out);
    const Item* const lefts = reinterpret_cast<const Item*>(left);
    const Item* const rights = reinterpret_cast<const Item*>(right);
#pragma omp simd
    for (std::size_t item = 0; item < bytes / sizeof(Value); ++item) results[item] = kApply(lefts[item], rights[item]);
}

// Of equal values, the one with the lower index wins.
template <typename Value, typename Better>
void best_with_index(const void* /*context*/, std::byte* out, const std::byte* left, const std::byte* right,
                     std::size_t bytes) {
    constexpr std::size_t kPair = sizeof(Value) + sizeof(int);
    for (std::size_t at = 0; at < bytes; at += kPair) {
        const auto ours = load<Value>(left + at);
        const auto theirs = load<Value>(right + at);
        const bool lower_index = load<int>(right + at + sizeof(Value)) < load<int>(left + at + sizeof(Value));
        const bool take_right = Better{}(theirs, ours) || (theirs == ours && lower_index);
        std::memmove(out + at, (take_right ? right : left) + at, kPair);
    }
}

// Integers are summed as `Wrapping`, their unsigned twin, for which overflow is defined.
template <typename Value, typename Wrapping = Value>
Combiner::Function arithmetic(Operator op) {
    switch (op) {
        case Operator::kSum:
            return elementwise<Wrapping, std::plus<Wrapping>{}>;
        case Operator::kProduct:
            return elementwise<Wrapping, std::multiplies<Wrapping>{}>;
        case Operator::kMaximum:
            return elementwise<Value, larger<Value>>;
        case Operator::kMinimum:
            return elementwise<Value, smaller<Value>>;
        default:
            return nullptr;
    }
}

template <typename Value>
Combiner::Function with_index(Operator op) {
    return op == Operator::kMaximumAndIndex ? best_with_index<Value, std::greater<>>
                                            : best_with_index<Value, std::less<>>;
}

}  // namespace

Combiner::Function find_kernel(Operator op, const NamedType& type) {
    if (op == Operator::kBitwiseAnd) return elementwise<std::uint8_t, std::bit_and<std::uint8_t>{}>;
    if (op == Operator::kBitwiseOr) return elementwise<std::uint8_t, std::bit_or<std::uint8_t>{}>;
    if (op == Operator::kBitwiseXor) return elementwise<std::uint8_t, std::bit_xor<std::uint8_t>{}>;
    const bool has_gaps = type.size != type.extent;
    switch (type.group) {
        case TypeGroup::kComplex:
            if (op != Operator::kSum) return nullptr;
            if (type.size == 2 * sizeof(double)) return arithmetic<double>(op);
            return type.size == 2 * sizeof(float) ? arithmetic<float>(op) : nullptr;
        case TypeGroup::kFloat:
            if (type.size == sizeof(double)) return arithmetic<double>(op);
            return type.size == sizeof(float) ? arithmetic<float>(op) : nullptr;
        case TypeGroup::kSigned:
        case TypeGroup::kFortranInteger:
            if (type.size == sizeof(std::int64_t)) return arithmetic<std::int64_t, std::uint64_t>(op);
            return type.size == sizeof(std::int32_t) ? arithmetic<std::int32_t, std::uint32_t>(op) : nullptr;
        case TypeGroup::kFloatPair:
            return has_gaps && type.size == sizeof(double) + sizeof(int) ? with_index<double>(op) : nullptr;
        case TypeGroup::kIntegerPair:
            return has_gaps && type.size == sizeof(long) + sizeof(int) ? with_index<long>(op) : nullptr;
        case TypeGroup::kUnsigned:
        case TypeGroup::kAddress:
            // Libraries differ on which of these have a sign, so comparisons stay theirs.
            if (op != Operator::kSum) return nullptr;
            if (type.size == sizeof(std::uint64_t)) return arithmetic<std::int64_t, std::uint64_t>(op);
            return type.size == sizeof(std::uint32_t) ? arithmetic<std::int32_t, std::uint32_t>(op) : nullptr;
        default:
            return nullptr;
    }
}

}  // namespace memplace::collectives
