#include "interposer/collectives/mpi/operation.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <functional>
#include <utility>

#include "interposer/collectives/mpi/datatype.h"
#include "interposer/collectives/shm/algorithms.h"
#include "interposer/collectives/shm/copy.h"

namespace memplace::collectives {
namespace {

// Our own loops for the commonest reductions. Unlike MPI_Reduce_local they need no copy of an operand.

enum class Operator {
    kSum,
    kMaximum,
    kMinimum,
    kProduct,
    kLogical,  // and, or, xor
    kBitwiseAnd,
    kBitwiseOr,
    kBitwiseXor,
    kMaximumAndIndex,
    kMinimumAndIndex,
    kOneSided,  // MPI_REPLACE and MPI_NO_OP, which no collective allows
};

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

// Works on packed items, and needs no context. Null where we have none.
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

// Ranks may give a user's operation items of different sizes, so only the whole message is a safe unit.
constexpr std::size_t kLargestUserMessage = 4096;
static_assert(kLargestUserMessage <= kBufferBytes);

// Beyond this, packing a pair's gaps away costs more than shared memory saves.
constexpr std::size_t kLargestMessageWithGaps = 1024;

std::optional<Operator> predefined(MPI_Op op) {
    using enum Operator;
    using Entry = std::pair<MPI_Op, Operator>;
    static const std::array<Entry, 15> table = {{{MPI_SUM, kSum},
                                                 {MPI_MAX, kMaximum},
                                                 {MPI_MIN, kMinimum},
                                                 {MPI_PROD, kProduct},
                                                 {MPI_LAND, kLogical},
                                                 {MPI_LOR, kLogical},
                                                 {MPI_LXOR, kLogical},
                                                 {MPI_BAND, kBitwiseAnd},
                                                 {MPI_BOR, kBitwiseOr},
                                                 {MPI_BXOR, kBitwiseXor},
                                                 {MPI_MAXLOC, kMaximumAndIndex},
                                                 {MPI_MINLOC, kMinimumAndIndex},
                                                 {MPI_REPLACE, kOneSided},
                                                 {MPI_NO_OP, kOneSided},
                                                 {MPI_OP_NULL, kOneSided}}};
    const auto found = std::ranges::find(table, op, &Entry::first);
    return found == table.end() ? std::nullopt : std::optional(found->second);
}

bool is_defined_on(Operator op, TypeGroup group) {
    using enum TypeGroup;
    const bool c_integer = group == kSigned || group == kUnsigned;
    const bool integer = c_integer || group == kFortranInteger || group == kAddress;
    switch (op) {
        case Operator::kSum:
        case Operator::kProduct:
            return integer || group == kFloat || group == kComplex;
        case Operator::kMaximum:
        case Operator::kMinimum:
            return integer || group == kFloat;
        case Operator::kLogical:
            return c_integer || group == kLogical;
        case Operator::kBitwiseAnd:
        case Operator::kBitwiseOr:
        case Operator::kBitwiseXor:
            return integer || group == kByte;
        case Operator::kMaximumAndIndex:
        case Operator::kMinimumAndIndex:
            return group == kIntegerPair || group == kFloatPair;
        case Operator::kOneSided:
            break;
    }
    return false;
}

// Room for `count` items, laid out as their datatype says, which may start before the buffer or run backwards.
class Unpacked {
public:
    Unpacked(const Datatype& type, const std::byte* packed, std::size_t count)
        : bounds_(bounds_of(type, count)), memory_(static_cast<std::size_t>(bounds_.second - bounds_.first)) {
        type.unpack(packed, count, buffer());
    }

    void* buffer() const { return displaced(memory_.data(), -bounds_.first); }

private:
    using Bounds = std::pair<std::ptrdiff_t, std::ptrdiff_t>;

    static Bounds bounds_of(const Datatype& type, std::size_t count) {
        MPI_Count start = 0;
        MPI_Count span = 0;
        mpi.Type_get_true_extent_x(type.handle(), &start, &span);
        const std::ptrdiff_t last = static_cast<std::ptrdiff_t>(count - 1) * type.extent();
        // A user's function may assign whole structs, padding and all, so the bounds are generous.
        constexpr std::ptrdiff_t kAlignment = alignof(std::max_align_t);
        const std::ptrdiff_t padding = std::max<std::ptrdiff_t>(std::abs(type.extent()) - span, 0);
        return {(start + std::min<std::ptrdiff_t>(last, 0) - padding) & -kAlignment,
                start + span + std::max<std::ptrdiff_t>(last, 0) + padding};
    }

    Bounds bounds_;
    Scratch memory_;
};

}  // namespace

std::optional<Combiner> Operation::combiner(std::size_t bytes) const {
    const std::optional<Operator> op = predefined(handle_);
    if (!op) {
        int commutes = 0;
        mpi.Op_commutative(handle_, &commutes);
        if (commutes == 0 || bytes > kLargestUserMessage) return std::nullopt;
        return Combiner{combine_in_library, this, bytes, false};
    }
    const NamedType* const named = type_.named();
    if (named == nullptr || !is_defined_on(*op, named->group)) return std::nullopt;
    if (!type_.dense() && bytes > kLargestMessageWithGaps) return std::nullopt;
    const bool rounds = named->group == TypeGroup::kFloat || named->group == TypeGroup::kComplex ||
                        named->group == TypeGroup::kFloatPair;
    const Combiner::Function kernel = find_kernel(*op, *named);
    return Combiner{kernel != nullptr ? kernel : combine_in_library, this, named->size, !rounds};
}

bool Operation::is_sum_of_floats() const {
    const NamedType* named = type_.named();
    return named != nullptr && named->group == TypeGroup::kFloat && named->size <= sizeof(double) &&
           predefined(handle_) == Operator::kSum;
}

bool Operation::is_plain() const {
    return predefined(handle_) && type_.dense();
}

void Operation::combine_in_library(const void* self, std::byte* out, const std::byte* left, const std::byte* right,
                                   std::size_t bytes) {
    const Operation& operation = *static_cast<const Operation*>(self);
    const Datatype& type = operation.type_;
    const std::size_t count = bytes / type.size();
    const auto apply = [&](const void* operand, void* total) {
        mpi.Reduce_local(operand, total, static_cast<int>(count), type.handle(), operation.handle_);
    };
    if (type.dense()) {
        if (out != left) copy_bytes(out, left, bytes);
        return apply(right, out);
    }
    const Unpacked operand(type, right, count);
    const Unpacked total(type, left, count);
    apply(operand.buffer(), total.buffer());
    type.pack(total.buffer(), count, out);
}

}  // namespace memplace::collectives
