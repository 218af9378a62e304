// differential SEED PART...: compares the collectives that this program gets with the MPI library's own.
#include <cstdio>
#include <cstdlib>
#include <map>
#include <set>

#include "test-apps/collectives/differential/check.h"

int main(int argc, char** argv) {
    using namespace differential;
    const std::map<std::string, void (*)(Checker&)> parts = {
        {"sizes", check_sizes},         {"operations", check_operations},
        {"datatypes", check_datatypes}, {"user-operations", check_user_operations},
        {"rounding", check_rounding},   {"communicators", check_communicators},
        {"threads", check_threads},     {"huge", check_huge},
    };
    if (argc < 3) {
        std::fputs("usage: differential SEED PART...\n", stderr);
        return 2;
    }
    const bool threads = std::set<std::string>(argv + 2, argv + argc).contains("threads");
    const int wanted = threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    int provided = 0;
    MPI_Init_thread(&argc, &argv, wanted, &provided);
    Checker checker(MPI_COMM_WORLD, std::strtoull(argv[1], nullptr, 10));
    checker.expect(provided >= wanted, "the level of thread support");
    for (int part = 2; part < argc; ++part) parts.at(argv[part])(checker);
    if (checker.rank == 0) std::printf("%ld checks passed\n", checks_made());
    MPI_Finalize();
}
