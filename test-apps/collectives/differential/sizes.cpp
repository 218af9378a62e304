// Every collective at many sizes and every root.

#include "test-apps/collectives/differential/check.h"

namespace differential {
namespace {

void check_size(Checker& checker, int bytes, int root) {
    const Layout raw{MPI_BYTE, bytes, static_cast<std::size_t>(bytes)};
    const Layout words{MPI_UNSIGNED, bytes / 4, static_cast<std::size_t>(bytes / 4 * 4)};
    checker.broadcast(raw, root);
    checker.allgather(raw, raw, checker.shared(2) == 0);
    checker.reduce(checker.noise(words.bytes), words, MPI_SUM, root, checker.shared(2) == 0);
    checker.reduce(checker.noise(words.bytes), words, MPI_SUM, kEveryRank, checker.shared(2) == 0);
}

// Nothing else between the calls, so ranks run ahead of each other as far as they can.
void check_a_run_of_calls(Checker& checker) {
    bool right = true;
    for (long call = 0; call < 120; ++call) {
        const int root = static_cast<int>(call / 40) % checker.size;
        std::vector<long> values(static_cast<std::size_t>(1 + checker.shared(20)), checker.rank == root ? call : -1);
        const auto count = static_cast<int>(values.size());
        if (call < 80) {
            MPI_Bcast(values.data(), count, MPI_LONG, root, checker.comm);
            right = right && values.front() == call && values.back() == call;
        } else {
            std::vector<long> sums(values.size());
            MPI_Reduce(values.data(), sums.data(), count, MPI_LONG, MPI_SUM, root, checker.comm);
            right = right && (checker.rank != root || sums.back() == call + 1 - checker.size);
        }
    }
    checker.expect(right, "a run of calls");
}

}  // namespace

void check_a_few_sizes(Checker& checker) {
    checker.barrier();
    for (const int bound : {64, 5000, 100'000}) {
        const int bytes = 4 + checker.shared(bound);
        check_size(checker, bytes, checker.shared(checker.size));
    }
}

void check_sizes(Checker& checker) {
    for (int root = 0; root < checker.size; ++root) {
        checker.barrier();
        for (const int bytes : {8, 200, 40'000}) check_size(checker, bytes, root);
    }
    for (const int bytes : {0, 1, 56, 57, 64, 4096, 4100, 32'768, 32'772, 300'000, 1'100'000}) {
        check_size(checker, bytes, checker.shared(checker.size));
    }
    check_a_few_sizes(checker);
    check_a_run_of_calls(checker);
}

// Past 2 GiB. Values are checked against a formula, since a second set of buffers would double the memory.
void check_huge(Checker& checker) {
    constexpr int kCount = (1 << 28) + 1001;
    const auto value = [](std::size_t at, int rank) { return static_cast<long>(at * 31) + rank; };
    std::vector<long> data;
    const auto fill = [&](std::size_t first) {
        for (std::size_t at = 0; at < kCount; ++at) data[first + at] = value(at, checker.rank);
    };
    const auto expect_all = [&](const char* call, auto expected) {
        bool right = true;
        for (std::size_t at = 0; at < data.size(); ++at) right &= data[at] == expected(at);
        checker.expect(right, call);
    };
    const int last = checker.size - 1;

    data.resize(kCount);
    fill(0);
    MPI_Bcast(data.data(), kCount, MPI_LONG, last, checker.comm);
    expect_all("huge broadcast", [&](std::size_t at) { return value(at, last); });

    // One item of more than 2 GiB, which the root has to pack.
    MPI_Datatype whole = MPI_DATATYPE_NULL;
    MPI_Type_vector(1, kCount, kCount, MPI_LONG, &whole);
    MPI_Type_commit(&whole);
    fill(0);
    MPI_Bcast(data.data(), checker.rank == 0 ? 1 : kCount, checker.rank == 0 ? whole : MPI_LONG, 0, checker.comm);
    MPI_Type_free(&whole);
    expect_all("huge packed broadcast", [&](std::size_t at) { return value(at, 0); });

    fill(0);
    MPI_Allreduce(MPI_IN_PLACE, data.data(), kCount, MPI_LONG, MPI_MAX, checker.comm);
    expect_all("huge allreduce", [&](std::size_t at) { return value(at, last); });

    fill(0);
    MPI_Reduce(checker.rank == 0 ? MPI_IN_PLACE : data.data(), checker.rank == 0 ? data.data() : nullptr, kCount,
               MPI_LONG, MPI_MAX, 0, checker.comm);
    if (checker.rank == 0) expect_all("huge reduce", [&](std::size_t at) { return value(at, last); });

    data = std::vector<long>();
    data.resize(std::size_t{kCount} * static_cast<std::size_t>(checker.size));
    fill(std::size_t{kCount} * static_cast<std::size_t>(checker.rank));
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_LONG, data.data(), kCount, MPI_LONG, checker.comm);
    expect_all("huge allgather", [&](std::size_t at) { return value(at % kCount, static_cast<int>(at / kCount)); });
}

}  // namespace differential
