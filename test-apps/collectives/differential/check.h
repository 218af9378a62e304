// Makes a collective call twice, as the program's calls go and straight in the MPI library, and compares the buffers.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <vector>

namespace differential {

struct Functions {
    decltype(&MPI_Barrier) barrier = MPI_Barrier;
    decltype(&MPI_Bcast) broadcast = MPI_Bcast;
    decltype(&MPI_Reduce) reduce = MPI_Reduce;
    decltype(&MPI_Allreduce) allreduce = MPI_Allreduce;
    decltype(&MPI_Allgather) allgather = MPI_Allgather;
};

// The library's own, past any preload.
const Functions& library();

using Bytes = std::vector<unsigned char>;

// `count` items of `type`, which reach over `bytes` bytes. Its extent is that as well.
struct Layout {
    MPI_Datatype type;
    int count;
    std::size_t bytes;
};

inline constexpr int kEveryRank = -1;

class Checker {
public:
    Checker(MPI_Comm communicator, std::uint64_t seed);

    MPI_Comm comm;
    int rank = 0;
    int size = 0;

    // The same sequence on every rank, and one of this rank's own. Both are below `bound`.
    int shared(int bound) { return static_cast<int>(shared_() % static_cast<unsigned>(bound)); }
    int own(int bound) { return static_cast<int>(own_() % static_cast<unsigned>(bound)); }
    Bytes noise(std::size_t bytes);

    void barrier();
    void broadcast(const Layout& layout, int root);
    void allgather(const Layout& send, const Layout& receive, bool in_place);
    // `root` may be kEveryRank. `normalise` clears what a result may hold beside its value.
    void reduce(const Bytes& operands, const Layout& layout, MPI_Op op, int root, bool in_place,
                const std::function<void(Bytes&)>& normalise = {});

    // Ends the job unless `holds`.
    void expect(bool holds, const std::string& what) const;

private:
    std::mt19937_64 shared_;
    std::mt19937_64 own_;
};

// How many comparisons this process has made.
long checks_made();

// The parts of the test.
void check_sizes(Checker& checker);
void check_a_few_sizes(Checker& checker);
void check_operations(Checker& checker);
void check_datatypes(Checker& checker);
void check_user_operations(Checker& checker);
void check_rounding(Checker& checker);
void check_communicators(Checker& checker);
void check_threads(Checker& checker);
void check_huge(Checker& checker);

}  // namespace differential
