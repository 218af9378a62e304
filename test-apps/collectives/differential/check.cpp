#include "test-apps/collectives/differential/check.h"

#include <dlfcn.h>

#include <atomic>
#include <cstdio>
#include <cstring>

namespace differential {
namespace {

// Follows every buffer, and must come through unchanged.
constexpr std::size_t kGuardBytes = 72;

std::atomic<long> checks = 0;

std::string describe(const char* call, const Layout& layout, int root, bool in_place) {
    std::string name(MPI_MAX_OBJECT_NAME, '\0');
    int length = 0;
    MPI_Type_get_name(layout.type, name.data(), &length);
    name.resize(static_cast<std::size_t>(length));
    return std::string(call) + " of " + std::to_string(layout.count) + " " + name + ", root " + std::to_string(root) +
           (in_place ? ", in place" : "");
}

}  // namespace

const Functions& library() {
    static const Functions functions = [] {
        Dl_info info{};
        dladdr(dlsym(RTLD_DEFAULT, "PMPI_Comm_rank"), &info);
        void* const handle = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
        return Functions{reinterpret_cast<decltype(&MPI_Barrier)>(dlsym(handle, "PMPI_Barrier")),
                         reinterpret_cast<decltype(&MPI_Bcast)>(dlsym(handle, "PMPI_Bcast")),
                         reinterpret_cast<decltype(&MPI_Reduce)>(dlsym(handle, "PMPI_Reduce")),
                         reinterpret_cast<decltype(&MPI_Allreduce)>(dlsym(handle, "PMPI_Allreduce")),
                         reinterpret_cast<decltype(&MPI_Allgather)>(dlsym(handle, "PMPI_Allgather"))};
    }();
    return functions;
}

long checks_made() {
    return checks;
}

Checker::Checker(MPI_Comm communicator, std::uint64_t seed) : comm(communicator), shared_(seed) {
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    own_.seed(seed * 1000 + static_cast<unsigned>(rank) + 1);
}

Bytes Checker::noise(std::size_t bytes) {
    Bytes data(bytes + sizeof(std::uint64_t));
    std::uint64_t word = own_();
    for (std::size_t at = 0; at < bytes; at += sizeof word) {
        word = word * 6364136223846793005 + 1442695040888963407;
        std::memcpy(data.data() + at, &word, sizeof word);
    }
    data.resize(bytes);
    return data;
}

void Checker::expect(bool holds, const std::string& what) const {
    ++checks;
    if (holds) return;
    std::fprintf(stderr, "rank %d of %d is wrong in: %s\n", rank, size, what.c_str());
    MPI_Abort(MPI_COMM_WORLD, 1);
}

// The ranks share a clock, since even the tests' "hosts" are one machine.
void Checker::barrier() {
    const auto now = [] {
        timespec time{};
        clock_gettime(CLOCK_MONOTONIC, &time);
        return time.tv_sec * 1'000'000'000L + time.tv_nsec;
    };
    const timespec delay{.tv_nsec = 200'000};
    if (shared(size) == rank) nanosleep(&delay, nullptr);
    long last_entry = now();
    MPI_Barrier(comm);
    const long exit = now();
    library().allreduce(MPI_IN_PLACE, &last_entry, 1, MPI_LONG, MPI_MAX, comm);
    expect(last_entry <= exit, "barrier");
}

void Checker::broadcast(const Layout& layout, int root) {
    Bytes ours = noise(layout.bytes + kGuardBytes);
    Bytes theirs = ours;
    MPI_Bcast(ours.data(), layout.count, layout.type, root, comm);
    library().broadcast(theirs.data(), layout.count, layout.type, root, comm);
    expect(ours == theirs, describe("broadcast", layout, root, false));
}

void Checker::allgather(const Layout& send, const Layout& receive, bool in_place) {
    const Bytes block = noise(send.bytes + 1);
    const void* const from = in_place ? MPI_IN_PLACE : block.data();
    const auto type = in_place ? MPI_DATATYPE_NULL : send.type;
    Bytes ours = noise(receive.bytes * static_cast<std::size_t>(size) + kGuardBytes);
    Bytes theirs = ours;
    MPI_Allgather(from, send.count, type, ours.data(), receive.count, receive.type, comm);
    library().allgather(from, send.count, type, theirs.data(), receive.count, receive.type, comm);
    expect(ours == theirs, describe("allgather", receive, kEveryRank, in_place));
}

void Checker::reduce(const Bytes& operands, const Layout& layout, MPI_Op op, int root, bool in_place,
                     const std::function<void(Bytes&)>& normalise) {
#ifdef MPICH_VERSION
    if (root > 0 && layout.bytes > 2048) in_place = false;  // MPICH 4.0 itself crashes on that.
#endif
    const bool due = root == kEveryRank || root == rank;
    Bytes start = noise(layout.bytes + kGuardBytes);
    if (in_place) std::copy(operands.begin(), operands.end(), start.begin());
    const auto run = [&](const Functions& mpi, const void* from) {
        Bytes result = start;
        if (root == kEveryRank) {
            mpi.allreduce(from, result.data(), layout.count, layout.type, op, comm);
        } else {
            mpi.reduce(from, due ? result.data() : nullptr, layout.count, layout.type, op, root, comm);
        }
        if (normalise) normalise(result);
        return result;
    };
    Bytes sent = operands;
    sent.push_back(0);
    const Bytes ours = run(Functions{}, in_place && due ? MPI_IN_PLACE : sent.data());
    const Bytes theirs = run(library(), sent.data());
    sent.pop_back();
    expect(ours == theirs && sent == operands, describe("reduction", layout, root, in_place));
}

}  // namespace differential
