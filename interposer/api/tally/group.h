// A private communicator, and the few ways in which the library uses one. Its ranks fail together, and wait without
// holding on to a processor that another rank needs.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

namespace memplace::tally {

bool is_done(MPI_Request& request, MPI_Status* status = MPI_STATUS_IGNORE);
void wait(MPI_Request& request);
MPI_Comm duplicate(MPI_Comm comm);

// Whether MPI lets more than one thread make calls. If not, the C interface refuses any but the first.
bool allows_several_threads();

class Group {
public:
    // Takes `comm` over. MPI's own failures on it end the job, so no MPI call's result needs checking.
    explicit Group(MPI_Comm comm);
    Group(const Group&) = delete;
    Group& operator=(const Group&) = delete;
    ~Group();

    MPI_Comm comm() const { return comm_; }
    int rank() const { return rank_; }
    int size() const { return size_; }

    void send(int to, int tag, std::span<const std::byte> bytes) const;
    void receive(int from, int tag, std::span<std::byte> bytes) const;
    // Lets MPI move messages while this rank waits for something else.
    void make_progress() const;

    // The rest is collective.

    // Runs `step`. If it throws on any rank, every rank throws the error of the lowest such rank.
    void together(const std::function<void()>& step) const;
    void reduce(void* values, std::size_t count, MPI_Datatype type, MPI_Op operation) const;
    void broadcast(std::span<std::byte> bytes, int root) const;
    void broadcast(std::string& text, int root) const;

    struct Extremes {
        std::int64_t least;
        std::int64_t most;
    };
    Extremes extremes(std::int64_t value) const;
    bool everywhere(bool holds) const { return extremes(holds ? 1 : 0).least == 1; }

private:
    MPI_Comm comm_;
    int rank_ = 0;
    int size_ = 0;
};

template <typename T>
std::span<std::byte> bytes_of(T& object) {
    return std::as_writable_bytes(std::span(&object, 1));
}

}  // namespace memplace::tally
