// Derived datatypes, a different one on each rank, and the user's own operations.
#include "test-apps/collectives/differential/check.h"

namespace differential {
namespace {

constexpr int kShapes = 8;
constexpr int kSubarray = 7;

// One of several ways to hold `ints` ints, a multiple of 4.
class Ints {
public:
    Ints(int shape, int ints) {
        MPI_Datatype type = make(shape, ints);
        MPI_Type_commit(&type);
        int size = 0;
        MPI_Aint start = 0;
        MPI_Aint extent = 0;
        MPI_Type_size(type, &size);
        MPI_Type_get_extent(type, &start, &extent);
        const int count = size == 0 ? 0 : ints * 4 / size;
        layout = {type, count, static_cast<std::size_t>(count * extent)};
    }
    Ints(const Ints&) = delete;
    Ints& operator=(const Ints&) = delete;
    ~Ints() {
        if (layout.type != MPI_INT) MPI_Type_free(&layout.type);
    }

    Layout layout{};

private:
    static MPI_Datatype make(int shape, int ints) {
        MPI_Datatype type = MPI_INT;
        const int lengths[] = {1, 1};
        const int backwards[] = {1, 0};
        if (shape == 1) MPI_Type_contiguous(4, MPI_INT, &type);
        if (shape == 2) MPI_Type_dup(MPI_INT, &type);
        if (shape == 3) MPI_Type_vector(ints / 2, 2, 3, MPI_INT, &type);
        if (shape == 4) MPI_Type_create_resized(MPI_INT, 0, 12, &type);
        if (shape == 5) MPI_Type_indexed(2, lengths, backwards, MPI_INT, &type);  // no gaps, but out of order
        if (shape == 6) {
            MPI_Datatype swapped = make(5, ints);
            MPI_Type_contiguous(2, swapped, &type);
            MPI_Type_free(&swapped);
        }
        if (shape == kSubarray) {
            const int whole = 7;
            const int part = 4;
            const int first = 2;
            MPI_Type_create_subarray(1, &whole, &part, &first, MPI_ORDER_C, MPI_INT, &type);
        }
        return type;
    }
};

void check_bottom(Checker& checker) {
    int number = checker.rank;
    double real = checker.rank;
    const int lengths[] = {1, 1};
    MPI_Aint addresses[2];
    MPI_Get_address(&number, &addresses[0]);
    MPI_Get_address(&real, &addresses[1]);
    const MPI_Datatype members[] = {MPI_INT, MPI_DOUBLE};
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_create_struct(2, lengths, addresses, members, &type);
    MPI_Type_commit(&type);
    MPI_Bcast(MPI_BOTTOM, 1, type, checker.size - 1, checker.comm);
    MPI_Type_free(&type);
    checker.expect(number == checker.size - 1 && real == number, "broadcast from MPI_BOTTOM");
}

// Even ranks use MPI 4's large-count forms, for the calls and the type.
void check_large_counts([[maybe_unused]] Checker& checker) {
#if MPI_VERSION >= 4
    const bool large = checker.rank % 2 == 0;
    MPI_Datatype pair = MPI_DATATYPE_NULL;
    MPI_Type_contiguous_c(2, MPI_INT, &pair);
    MPI_Type_commit(&pair);
    int two[] = {checker.rank + 5, checker.rank + 6};
    large ? MPI_Bcast_c(two, 1, pair, 0, checker.comm) : MPI_Bcast(two, 2, MPI_INT, 0, checker.comm);
    MPI_Type_free(&pair);
    int sum = 0;
    int largest = 0;
    std::vector<int> all(static_cast<std::size_t>(checker.size));
    if (large) {
        MPI_Allreduce_c(two, &sum, 1, MPI_INT, MPI_SUM, checker.comm);
        MPI_Reduce_c(&checker.rank, &largest, 1, MPI_INT, MPI_MAX, 0, checker.comm);
        MPI_Allgather_c(&checker.rank, 1, MPI_INT, all.data(), 1, MPI_INT, checker.comm);
    } else {
        MPI_Allreduce(two, &sum, 1, MPI_INT, MPI_SUM, checker.comm);
        MPI_Reduce(&checker.rank, &largest, 1, MPI_INT, MPI_MAX, 0, checker.comm);
        MPI_Allgather(&checker.rank, 1, MPI_INT, all.data(), 1, MPI_INT, checker.comm);
    }
    checker.expect(two[1] == 6 && sum == 5 * checker.size && all.back() == checker.size - 1 &&
                       (checker.rank != 0 || largest == checker.size - 1),
                   "large-count calls");
#endif
}

// Applies `kApply` to the ints of any datatype.
template <unsigned (*kApply)(unsigned, unsigned)>
void user_function(void* in, void* inout, int* count, MPI_Datatype* type) {
    int size = 0;
    MPI_Type_size(*type, &size);
    size *= *count;
    std::vector<unsigned> left(static_cast<std::size_t>(size) / 4);
    std::vector<unsigned> right(left.size());
    int positions[3] = {};
    MPI_Pack(in, *count, *type, left.data(), size, &positions[0], MPI_COMM_SELF);
    MPI_Pack(inout, *count, *type, right.data(), size, &positions[1], MPI_COMM_SELF);
    for (std::size_t at = 0; at < left.size(); ++at) right[at] = kApply(left[at], right[at]);
    MPI_Unpack(right.data(), size, &positions[2], inout, *count, *type, MPI_COMM_SELF);
}

unsigned add_and_multiply(unsigned left, unsigned right) {
    return left + right + left * right;
}

// Composes two maps x -> a x + b, each held as 16-bit a and b. That is associative, and does not commute.
unsigned compose(unsigned left, unsigned right) {
    return (left >> 16) * (right >> 16) << 16 | (((left >> 16) * right + left) & 0xffff);
}

}  // namespace

void check_datatypes(Checker& checker) {
    for (int shape = 0; shape < kShapes; ++shape) {
        for (const int ints : {0, 4, 4 + 4 * checker.shared(100), 20'000}) {
            const Ints mine((shape + checker.rank) % kShapes, ints);
            const Ints other(checker.own(kShapes), ints);
            checker.broadcast(mine.layout, checker.shared(checker.size));
            checker.allgather(other.layout, mine.layout, checker.shared(3) == 0);
        }
    }
    check_bottom(checker);
    check_large_counts(checker);
}

void check_user_operations(Checker& checker) {
    MPI_Op ops[2];
    MPI_Op_create(user_function<add_and_multiply>, 1, &ops[0]);
    MPI_Op_create(user_function<compose>, 0, &ops[1]);
    for (auto& op : ops) {
        for (int shape = 0; shape < kShapes; ++shape) {
            for (const int ints : {4, 4 + 4 * checker.shared(100), 2000}) {
                // Open MPI 4.1 corrupts its heap when it reduces many items of a type that starts with a gap.
                if (shape == kSubarray && ints > 4) continue;
                const Ints mine(shape, ints);
                for (const int root : {checker.shared(checker.size), kEveryRank}) {
                    checker.reduce(checker.noise(mine.layout.bytes), mine.layout, op, root, checker.shared(2) == 0);
                }
            }
        }
        MPI_Op_free(&op);
    }
}

}  // namespace differential
