#include "interposer/collectives/mpi/datatype.h"

#include <algorithm>
#include <climits>
#include <cstring>
#include <initializer_list>
#include <mutex>
#include <vector>

namespace memplace::collectives {
namespace {

void add_types(std::vector<NamedType>& table, TypeGroup group, std::initializer_list<MPI_Datatype> handles) {
    for (const MPI_Datatype handle : handles) {
        if (handle == MPI_Datatype{} || handle == mpi.null_type) continue;  // not in this build of the library
        MPI_Count size = 0;
        MPI_Count start = 0;
        MPI_Count extent = 0;
        MPI_Count span = 0;
        mpi.Type_size_x(handle, &size);
        mpi.Type_get_extent_x(handle, &start, &extent);
        mpi.Type_get_true_extent_x(handle, &start, &span);
        if (size <= 0) continue;
        table.push_back({handle, group, static_cast<std::size_t>(size), static_cast<std::size_t>(extent),
                         static_cast<std::size_t>(span)});
    }
}

// The commonest come first.
std::vector<NamedType> list_named_types() {
    using enum TypeGroup;
    std::vector<NamedType> table;
    add_types(table, kFloat, {MPI_DOUBLE, MPI_DOUBLE_PRECISION, MPI_FLOAT, MPI_REAL});
    add_types(table, kSigned, {MPI_INT, MPI_LONG, MPI_LONG_LONG, MPI_INT64_T});
    add_types(table, kByte, {MPI_BYTE});
    add_types(table, kText, {MPI_CHAR, MPI_CHARACTER, MPI_WCHAR, MPI_PACKED});
    add_types(table, kFortranInteger, {MPI_INTEGER});
    add_types(table, kAddress, {MPI_AINT, MPI_OFFSET, MPI_COUNT});
    add_types(table, kUnsigned,
              {MPI_UNSIGNED, MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UINT64_T, MPI_UINT32_T, MPI_UINT16_T,
               MPI_UINT8_T, MPI_UNSIGNED_SHORT, MPI_UNSIGNED_CHAR});
    add_types(table, kSigned, {MPI_INT32_T, MPI_INT16_T, MPI_INT8_T, MPI_SHORT, MPI_SIGNED_CHAR});
    add_types(table, kLogical, {MPI_LOGICAL, MPI_C_BOOL, MPI_CXX_BOOL});
    add_types(table, kFloatPair,
              {MPI_DOUBLE_INT, MPI_FLOAT_INT, MPI_LONG_DOUBLE_INT, MPI_2DOUBLE_PRECISION, MPI_2REAL});
    add_types(table, kIntegerPair, {MPI_2INT, MPI_LONG_INT, MPI_SHORT_INT, MPI_2INTEGER});
    add_types(table, kComplex,
              {MPI_DOUBLE_COMPLEX, MPI_COMPLEX, MPI_C_DOUBLE_COMPLEX, MPI_C_FLOAT_COMPLEX, MPI_C_LONG_DOUBLE_COMPLEX,
               MPI_CXX_DOUBLE_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX});
    add_types(table, kFloat, {MPI_LONG_DOUBLE});
#ifdef MPI_REAL8  // Open MPI declares the sized types only if it was built with a Fortran compiler.
    add_types(table, kFloat, {MPI_REAL8, MPI_REAL4});
    add_types(table, kFortranInteger, {MPI_INTEGER8, MPI_INTEGER4, MPI_INTEGER2, MPI_INTEGER1});
    add_types(table, kComplex, {MPI_COMPLEX16, MPI_COMPLEX8});
#endif
    return table;
}

// How a type was made. One made with large counts passes for a struct, into which we do not look.
int combiner_of(MPI_Datatype type) {
    int combiner = MPI_COMBINER_STRUCT;
    if (mpi.Type_get_envelope_c != nullptr) {
        MPI_Count unused = 0;
        MPI_Count large_counts = 0;
        mpi.Type_get_envelope_c(type, &unused, &unused, &large_counts, &unused, &combiner);
        return large_counts == 0 ? combiner : MPI_COMBINER_STRUCT;
    }
    int unused = 0;
    mpi.Type_get_envelope(type, &unused, &unused, &unused, &combiner);
    return combiner;
}

// Having no gaps is not enough, since a type may list its bytes in any order. So this knows only plain runs.
bool is_plain_run(MPI_Datatype type) {
    if (const NamedType* named = find_named_type(type)) return named->size == named->extent;
    const int combiner = combiner_of(type);
    if (combiner != MPI_COMBINER_CONTIGUOUS && combiner != MPI_COMBINER_DUP) return false;
    int count = 0;
    MPI_Aint no_address = 0;
    MPI_Datatype inner = mpi.null_type;
    mpi.Type_get_contents(type, combiner == MPI_COMBINER_DUP ? 0 : 1, 0, 1, &count, &no_address, &inner);
    const bool plain = is_plain_run(inner);
    const int origin = combiner_of(inner);
    const bool predefined = origin == MPI_COMBINER_NAMED || origin == MPI_COMBINER_F90_REAL ||
                            origin == MPI_COMBINER_F90_COMPLEX || origin == MPI_COMBINER_F90_INTEGER;
    if (!predefined) mpi.Type_free(&inner);
    return plain;
}

// A committed type of `bytes` bytes, which may be more than an int can count.
MPI_Datatype run_of_bytes(std::size_t bytes) {
    constexpr int kBlock = 1 << 30;
    std::array<MPI_Datatype, 2> parts = {mpi.null_type, MPI_BYTE};
    mpi.Type_contiguous(kBlock, parts[1], parts.data());
    const std::array lengths = {static_cast<int>(bytes / kBlock), static_cast<int>(bytes % kBlock)};
    const std::array<MPI_Aint, 2> offsets = {0, static_cast<MPI_Aint>(bytes - bytes % kBlock)};
    MPI_Datatype run = mpi.null_type;
    mpi.Type_create_struct(2, lengths.data(), offsets.data(), parts.data(), &run);
    mpi.Type_commit(&run);
    mpi.Type_free(parts.data());
    return run;
}

void expect_converted(int error) {
    if (error != MPI_SUCCESS) abort_job("the MPI library cannot pack a collective's datatype; is it committed?");
}

}  // namespace

const NamedType* find_named_type(MPI_Datatype type) {
    // Never destroyed: a program may call MPI from its exit handlers.
    static const auto& table = *new std::vector<NamedType>(list_named_types());
    for (const NamedType& named : table) {
        if (named.handle == type) return &named;
    }
    return nullptr;
}

void Datatype::describe_derived() {
    MPI_Count size = 0;
    MPI_Count start = 0;
    MPI_Count extent = 0;
    mpi.Type_size_x(handle_, &size);
    mpi.Type_get_extent_x(handle_, &start, &extent);
    size_ = static_cast<std::size_t>(size);
    extent_ = static_cast<std::ptrdiff_t>(extent);
    dense_ = size == extent && is_plain_run(handle_);
}

void Datatype::pack(const void* typed, std::size_t count, std::byte* packed) const {
    convert(Direction::kPack, displaced(typed, 0), count, packed);
}

void Datatype::unpack(const std::byte* packed, std::size_t count, void* typed) const {
    convert(Direction::kUnpack, displaced(typed, 0), count, const_cast<std::byte*>(packed));
}

void Datatype::convert(Direction direction, std::byte* typed, std::size_t count, std::byte* packed) const {
    const bool packing = direction == Direction::kPack;
    if (count == 0 || size_ == 0) return;
    if (direct()) {
        std::memmove(packing ? packed : typed, packing ? typed : packed, count * size_);
        return;
    }
    if (named_ != nullptr && !may_be_on_device_) return convert_pairs(direction, typed, count, packed);

    const std::size_t batch = std::max<std::size_t>(INT_MAX / size_, 1);
    for (std::size_t done = 0; done < count; done += batch) {
        const auto items = static_cast<int>(std::min(batch, count - done));
        std::byte* const from = displaced(typed, static_cast<std::ptrdiff_t>(done) * extent_);
        std::byte* const run = packed + done * size_;
        // MPI_Pack counts bytes in an int, and MPICH's refuses MPI_BOTTOM.
        if (size_ > INT_MAX || from == nullptr || may_be_on_device_) {
            convert_by_message(direction, from, items, run);
            continue;
        }
        const int bytes = items * static_cast<int>(size_);
        int position = 0;
        expect_converted(packing ? mpi.Pack(from, items, handle_, run, bytes, &position, private_comm())
                                 : mpi.Unpack(run, bytes, &position, from, items, handle_, private_comm()));
    }
}

// The only predefined types with gaps are a value followed by an int.
void Datatype::convert_pairs(Direction direction, std::byte* typed, std::size_t count, std::byte* packed) const {
    const std::size_t value_bytes = size_ - sizeof(int);
    const std::size_t index_offset = named_->span - sizeof(int);
    for (; count != 0; --count, typed += extent_, packed += size_) {
        if (direction == Direction::kPack) {
            std::memcpy(packed, typed, value_bytes);
            std::memcpy(packed + value_bytes, typed + index_offset, sizeof(int));
        } else {
            std::memcpy(typed, packed, value_bytes);
            std::memcpy(typed + index_offset, packed + value_bytes, sizeof(int));
        }
    }
}

void Datatype::convert_by_message(Direction direction, std::byte* typed, int count, std::byte* packed) const {
    static std::mutex one_message_at_a_time;
    const std::scoped_lock lock(one_message_at_a_time);
    MPI_Datatype run = run_of_bytes(static_cast<std::size_t>(count) * size_);
    expect_converted(
        direction == Direction::kPack
            ? mpi.Sendrecv(typed, count, handle_, 0, 0, packed, 1, run, 0, 0, private_comm(), MPI_STATUS_IGNORE)
            : mpi.Sendrecv(packed, 1, run, 0, 0, typed, count, handle_, 0, 0, private_comm(), MPI_STATUS_IGNORE));
    mpi.Type_free(&run);
}

std::byte* Scratch::allocate(std::size_t bytes) {
    void* const memory = std::malloc(bytes);
    if (memory == nullptr) {
        abort_job("no memory for a packed copy of a collective's " + std::to_string(bytes) + " bytes");
    }
    return static_cast<std::byte*>(memory);
}

}  // namespace memplace::collectives
