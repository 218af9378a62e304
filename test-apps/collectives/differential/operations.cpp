// Every predefined operation on every predefined type that allows it, and the rounding of floating-point sums.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>
#include <cstring>

#include "test-apps/collectives/differential/check.h"

namespace differential {
namespace {

// One number within an item. Values stay so small that every order of operands gives the same result.
struct Field {
    std::size_t bytes;
    void (*write)(unsigned char* to, int value);
    void (*copy)(unsigned char* to, const unsigned char* from);  // without padding or the sign of zero
    int lowest;
    int values;
};

template <typename Number>
Field field(int lowest, int values) {
    const auto write = [](unsigned char* to, int value) {
        const auto number = static_cast<Number>(value);
        std::memcpy(to, &number, sizeof number);
    };
    const auto copy = [](unsigned char* to, const unsigned char* from) {
        Number number;
        std::memcpy(&number, from, sizeof number);
        using Plain = std::conditional_t<std::is_same_v<Number, long double>, double, Number>;
        const auto plain = static_cast<Plain>(number);
        if (plain != 0) std::memcpy(to, &plain, sizeof plain);
    };
    return {sizeof(Number), write, copy, lowest, values};
}

struct Family {
    std::vector<MPI_Datatype> types;
    std::vector<Field> fields;
    std::vector<MPI_Op> ops;
};

std::vector<Family> families() {
    const std::vector<MPI_Op> real = {MPI_SUM, MPI_PROD, MPI_MAX, MPI_MIN};
    const std::vector<MPI_Op> complex = {MPI_SUM, MPI_PROD};
    const std::vector<MPI_Op> logical = {MPI_LAND, MPI_LOR, MPI_LXOR};
    const std::vector<MPI_Op> located = {MPI_MAXLOC, MPI_MINLOC};
    const std::vector<MPI_Op> fortran = {MPI_SUM, MPI_PROD, MPI_MAX, MPI_MIN, MPI_BAND, MPI_BOR, MPI_BXOR};
    std::vector<MPI_Op> integer = fortran;
    integer.insert(integer.end(), logical.begin(), logical.end());

    const Field i8 = field<std::int8_t>(-1, 4);
    const Field i16 = field<std::int16_t>(-1, 4);
    const Field i32 = field<std::int32_t>(-2, 6);
    const Field i64 = field<std::int64_t>(-2, 6);
    const Field f32 = field<float>(-1, 4);
    const Field f64 = field<double>(-1, 4);
    const Field f80 = field<long double>(-1, 4);
    return {
        {{MPI_SIGNED_CHAR, MPI_INT8_T}, {i8}, integer},
        {{MPI_SHORT, MPI_INT16_T}, {i16}, integer},
        {{MPI_INT, MPI_INT32_T}, {i32}, integer},
        {{MPI_LONG, MPI_LONG_LONG, MPI_INT64_T}, {i64}, integer},
        {{MPI_UNSIGNED_CHAR, MPI_UINT8_T}, {field<std::uint8_t>(0, 3)}, integer},
        {{MPI_UNSIGNED_SHORT, MPI_UINT16_T}, {field<std::uint16_t>(0, 4)}, integer},
        {{MPI_UNSIGNED, MPI_UINT32_T}, {field<std::uint32_t>(0, 9)}, integer},
        {{MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UINT64_T}, {field<std::uint64_t>(0, 9)}, integer},
        {{MPI_INTEGER1}, {i8}, fortran},
        {{MPI_INTEGER2}, {i16}, fortran},
        {{MPI_INTEGER, MPI_INTEGER4}, {i32}, fortran},
        {{MPI_INTEGER8, MPI_AINT, MPI_OFFSET, MPI_COUNT}, {i64}, fortran},
        {{MPI_FLOAT, MPI_REAL, MPI_REAL4}, {f32}, real},
        {{MPI_DOUBLE, MPI_DOUBLE_PRECISION, MPI_REAL8}, {f64}, real},
        {{MPI_LONG_DOUBLE}, {f80}, real},
        {{MPI_C_FLOAT_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_COMPLEX, MPI_COMPLEX8}, {f32, f32}, complex},
        {{MPI_C_DOUBLE_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_DOUBLE_COMPLEX, MPI_COMPLEX16}, {f64, f64}, complex},
        {{MPI_C_LONG_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX}, {f80, f80}, complex},
        {{MPI_C_BOOL, MPI_CXX_BOOL}, {field<std::uint8_t>(0, 2)}, logical},
        {{MPI_LOGICAL}, {field<std::int32_t>(0, 2)}, logical},
        {{MPI_BYTE}, {field<std::uint8_t>(0, 256)}, {MPI_BAND, MPI_BOR, MPI_BXOR}},
        {{MPI_SHORT_INT}, {i16, i32}, located},
        {{MPI_2INT, MPI_2INTEGER}, {i32, i32}, located},
        {{MPI_LONG_INT}, {i64, i32}, located},
        {{MPI_FLOAT_INT}, {f32, i32}, located},
        {{MPI_DOUBLE_INT}, {f64, i32}, located},
        {{MPI_LONG_DOUBLE_INT}, {f80, i32}, located},
        {{MPI_2REAL}, {f32, f32}, located},
        {{MPI_2DOUBLE_PRECISION}, {f64, f64}, located},
        {{MPI_CHAR, MPI_CHARACTER, MPI_WCHAR, MPI_PACKED}, {}, {}},
    };
}

// Calls `visit(field, offset)` for each number in the buffer. Each lies at a multiple of its size.
template <typename Visit>
void for_each_field(const Family& family, const Layout& layout, Visit visit) {
    for (std::size_t item = 0; item < layout.bytes; item += layout.bytes / static_cast<std::size_t>(layout.count)) {
        std::size_t offset = 0;
        for (const Field& number : family.fields) {
            offset = (offset + number.bytes - 1) / number.bytes * number.bytes;
            visit(number, item + offset);
            offset += number.bytes;
        }
    }
}

void check_operation(Checker& checker, const Family& family, const Layout& layout, MPI_Op op) {
    Bytes operands(layout.bytes);
    for_each_field(family, layout, [&](const Field& number, std::size_t at) {
        number.write(&operands[at], number.lowest + checker.own(number.values));
    });
    const auto normalise = [&](Bytes& result) {
        Bytes values = result;
        std::fill_n(values.begin(), layout.bytes, 0);
        for_each_field(family, layout,
                       [&](const Field& number, std::size_t at) { number.copy(&values[at], &result[at]); });
        result = values;
    };
    for (const int root : {checker.shared(checker.size), kEveryRank}) {
        checker.reduce(operands, layout, op, root, checker.shared(2) == 0, normalise);
    }
}

}  // namespace

void check_operations(Checker& checker) {
    for (const Family& family : families()) {
        for (const auto type : family.types) {
            MPI_Aint start = 0;
            MPI_Aint extent = 0;
            MPI_Type_get_extent(type, &start, &extent);
            const auto some = [&] {
                const int count = 1 + checker.shared(checker.shared(4) == 0 ? 3000 : 20);
                return Layout{type, count, static_cast<std::size_t>(count * extent)};
            };
            const Layout layout = some();
            checker.broadcast(layout, checker.shared(checker.size));
            checker.allgather(layout, layout, checker.shared(2) == 0);
            for (const auto op : family.ops) check_operation(checker, family, some(), op);
        }
    }
}

// Sums whose rounding depends on their order. Prints a digest of them, for comparing runs.
void check_rounding(Checker& checker) {
    std::uint64_t digest = 0;
    for (const int count : {1, 7, 100, 3000, 50'000}) {
        std::vector<double> terms(static_cast<std::size_t>(count));
        for (double& term : terms) term = std::ldexp(1 / (3.0 + checker.own(1000)), checker.own(20));
        std::vector<double> sums(terms.size());
        std::vector<double> again = terms;
        std::vector<double> reference(terms.size());
        MPI_Allreduce(terms.data(), sums.data(), count, MPI_DOUBLE, MPI_SUM, checker.comm);
        MPI_Allreduce(MPI_IN_PLACE, again.data(), count, MPI_DOUBLE, MPI_SUM, checker.comm);
        checker.expect(again == sums, "the same sum twice");
        library().broadcast(again.data(), count, MPI_DOUBLE, 0, checker.comm);
        checker.expect(again == sums, "the same sum on every rank");
        library().allreduce(terms.data(), reference.data(), count, MPI_DOUBLE, MPI_SUM, checker.comm);
        const auto close = [](double ours, double theirs) { return std::abs(ours - theirs) <= 1e-14 * theirs; };
        checker.expect(std::ranges::equal(sums, reference, close), "a sum near the library's");
        MPI_Reduce(terms.data(), again.data(), count, MPI_DOUBLE, MPI_SUM, 0, checker.comm);
        for (std::size_t at = 0; at < sums.size(); ++at) {
            digest =
                (digest * 31 + std::bit_cast<std::uint64_t>(sums[at])) * 31 + std::bit_cast<std::uint64_t>(again[at]);
        }
    }
    if (checker.rank == 0) std::printf("digest %016lx\n", digest);
}

}  // namespace differential
