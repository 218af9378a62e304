// Split, duplicated and freed communicators, intercommunicators, and threads that each use their own.
#include <thread>

#include "test-apps/collectives/differential/check.h"

namespace differential {
namespace {

void check_and_free(MPI_Comm comm, int seed, void (*check)(Checker&)) {
    if (comm == MPI_COMM_NULL) return;
    Checker checker(comm, static_cast<std::uint64_t>(seed));
    check(checker);
    MPI_Comm_free(&comm);
}

void check_intercommunicator(Checker& checker) {
    const int side = checker.rank % 2;
    MPI_Comm half = MPI_COMM_NULL;
    MPI_Comm both = MPI_COMM_NULL;
    MPI_Comm_split(checker.comm, side, 0, &half);
    MPI_Intercomm_create(half, 0, checker.comm, 1 - side, 0, &both);
    const int one = 1;
    int others = 0;
    MPI_Barrier(both);
    MPI_Allreduce(&one, &others, 1, MPI_INT, MPI_SUM, both);
    checker.expect(others == (checker.size + side) / 2, "allreduce between two groups");
    MPI_Comm merged = MPI_COMM_NULL;
    MPI_Intercomm_merge(both, side, &merged);
    check_and_free(merged, checker.shared(1000), check_a_few_sizes);
    MPI_Comm_free(&both);
    MPI_Comm_free(&half);
}

}  // namespace

// Freed handles come back with other members, so stale state would show.
void check_communicators(Checker& checker) {
    MPI_Comm comm = MPI_COMM_NULL;
    for (int members = 1; members <= checker.size; ++members) {
        const int first = checker.shared(checker.size);
        const bool member = (checker.rank + first) % checker.size < members;
        MPI_Comm_split(checker.comm, member ? 0 : MPI_UNDEFINED, checker.own(100), &comm);
        check_and_free(comm, checker.shared(1000), check_sizes);
    }
    for (int round = 0; round < 3; ++round) {
        MPI_Comm_split(checker.comm, checker.own(2), checker.own(100), &comm);
        check_and_free(comm, checker.shared(1000), check_a_few_sizes);
        check_a_few_sizes(checker);
        MPI_Comm_dup(checker.comm, &comm);
        check_and_free(comm, checker.shared(1000), check_a_few_sizes);
    }
    if (checker.size > 1) check_intercommunicator(checker);
}

void check_threads(Checker& checker) {
    std::vector<std::jthread> threads;
    for (int number = 0; number < 3; ++number) {
        MPI_Comm comm = MPI_COMM_NULL;
        MPI_Comm_dup(checker.comm, &comm);
        threads.emplace_back(check_and_free, comm, checker.shared(1000), [](Checker& own) {
            for (int round = 0; round < 3; ++round) {
                check_a_few_sizes(own);
                MPI_Comm copy = MPI_COMM_NULL;
                MPI_Comm_dup(own.comm, &copy);
                check_and_free(copy, own.shared(1000), check_a_few_sizes);
            }
            check_datatypes(own);
        });
    }
    check_a_few_sizes(checker);
}

}  // namespace differential
