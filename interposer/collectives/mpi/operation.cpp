#include "interposer/collectives/mpi/operation.h"

#include <algorithm>
#include <array>
#include <utility>

#include "interposer/collectives/mpi/kernels.h"
#include "interposer/collectives/shm/copy.h"

namespace memplace::collectives {
namespace {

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
