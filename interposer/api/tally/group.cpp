#include "interposer/api/tally/group.h"

#include <array>

#include "interposer/api/tally/error.h"
#include "interposer/api/tally/waiting.h"

namespace memplace::tally {

bool is_done(MPI_Request& request, MPI_Status* status) {
    int done = 0;
    MPI_Test(&request, &done, status);
    return done != 0;
}

void wait(MPI_Request& request) {
    for (Backoff backoff; !is_done(request);) backoff.pause();
}

MPI_Comm duplicate(MPI_Comm comm) {
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_idup(comm, &copy, &request);
    wait(request);
    return copy;
}

Group::Group(MPI_Comm comm) : comm_(comm) {
    MPI_Comm_set_errhandler(comm_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(comm_, &rank_);
    MPI_Comm_size(comm_, &size_);
}

Group::~Group() {
    MPI_Comm_free(&comm_);
}

void Group::send(int to, int tag, std::span<const std::byte> bytes) const {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, to, tag, comm_, &request);
    wait(request);
}

void Group::receive(int from, int tag, std::span<std::byte> bytes) const {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, from, tag, comm_, &request);
    wait(request);
}

void Group::make_progress() const {
    int found = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm_, &found, MPI_STATUS_IGNORE);
}

void Group::together(const std::function<void()>& step) const {
    Status status = Status::kOk;
    std::string message;
    try {
        step();
    } catch (...) {
        const Error error = caught_error();
        status = error.status();
        message = error.what();
    }
    const auto culprit = static_cast<int>(extremes(status == Status::kOk ? size_ : rank_).least);
    if (culprit == size_) return;
    broadcast(bytes_of(status), culprit);
    broadcast(message, culprit);
    throw Error(status, message);
}

void Group::reduce(void* values, std::size_t count, MPI_Datatype type, MPI_Op operation) const {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, values, static_cast<int>(count), type, operation, comm_, &request);
    wait(request);
}

void Group::broadcast(std::span<std::byte> bytes, int root) const {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibcast(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, root, comm_, &request);
    wait(request);
}

void Group::broadcast(std::string& text, int root) const {
    std::size_t length = text.size();
    broadcast(bytes_of(length), root);
    text.resize(length);
    broadcast(std::as_writable_bytes(std::span(text)), root);
}

Group::Extremes Group::extremes(std::int64_t value) const {
    std::array<std::int64_t, 2> both = {value, ~value};  // the complement reverses the order, and cannot overflow
    reduce(both.data(), both.size(), MPI_INT64_T, MPI_MIN);
    return {both[0], ~both[1]};
}

bool allows_several_threads() {
    int level = MPI_THREAD_SINGLE;
    MPI_Query_thread(&level);
    return level >= MPI_THREAD_SERIALIZED;
}

}  // namespace memplace::tally
