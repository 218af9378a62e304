// Keeps each communicator's state in an MPI attribute.

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <utility>

#include "interposer/collectives/mpi/communicator.h"

namespace memplace::collectives {
namespace {

// MPI_COMM_WORLD is never freed, and callbacks may use it deep into MPI_Finalize, so it needs no attribute.
std::atomic<Communicator*> world_state = nullptr;

// A freed communicator's handle may come back, so each free outdates what all threads remember.
std::atomic<std::uint64_t> frees = 1;

struct Remembered {
    MPI_Comm comm;
    Communicator* state;
    std::uint64_t frees;
};
[[gnu::tls_model("initial-exec")]] thread_local std::array<Remembered, 4> recently_found;

// The program's attribute callbacks may call collectives on a communicator while it is freed, after our own
// attribute has gone.
[[gnu::tls_model("initial-exec")]] thread_local const MPI_Comm* being_freed;

int copy_nothing(MPI_Comm /*comm*/, int /*key*/, void* /*extra*/, void* /*in*/, void* /*out*/, int* copied) {
    *copied = 0;
    return MPI_SUCCESS;
}

int delete_state(MPI_Comm /*comm*/, int /*key*/, void* state, void* /*extra*/) {
    ++frees;
    delete static_cast<Communicator*>(state);
    return MPI_SUCCESS;
}

int attribute_key() {
    static const int key = [] {
        prepare_library();
        int made = MPI_KEYVAL_INVALID;
        mpi.Comm_create_keyval(copy_nothing, delete_state, &made, nullptr);
        return made;
    }();
    return key;
}

Communicator* find_or_make(MPI_Comm comm) {
    if (comm == mpi.null_comm || comm == MPI_Comm{} || !mpi_is_running()) return nullptr;
    const int key = attribute_key();
    if (comm == mpi.world) return world_state = new Communicator(comm);

    const std::uint64_t frees_before = frees.load();
    Communicator* state = nullptr;
    int found = 0;
    if (mpi.Comm_get_attr(comm, key, static_cast<void*>(&state), &found) != MPI_SUCCESS) return nullptr;
    if (found == 0) {
        state = new Communicator(comm);
        mpi.Comm_set_attr(comm, key, state);
    }
    std::shift_right(recently_found.begin(), recently_found.end(), 1);
    recently_found.front() = {comm, state, frees_before};
    return state;
}

}  // namespace

Communicator* find_communicator(MPI_Comm comm) {
    if (comm == mpi.world) {
        if (Communicator* const state = world_state.load(std::memory_order_acquire)) return state;
    }
    if (being_freed != nullptr && *being_freed == comm) return nullptr;
    for (const Remembered& recent : recently_found) {
        if (recent.comm == comm && recent.frees == frees.load(std::memory_order_acquire)) return recent.state;
    }
    return find_or_make(comm);
}

int free_communicator(void* comm, int (*release)(void*)) {
    if (comm == nullptr) return release(comm);
    const MPI_Comm handle = *static_cast<MPI_Comm*>(comm);
    const MPI_Comm* const outer = std::exchange(being_freed, &handle);
    const int error = release(comm);
    being_freed = outer;
    return error;
}

}  // namespace memplace::collectives
