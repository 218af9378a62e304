// Senders' buffers, which a server on the same host reads where they lie. Copying a buffer through MPI would cost the
// server more than adding its scores.
#pragma once

#include <mpi.h>

#include <atomic>
#include <cstddef>
#include <vector>

#include "interposer/tally/group.h"

namespace memplace::tally {

class SharedBuffers {
public:
    // Collective over `host`, as is destruction. `ranks` has the world rank of each of its members, ascending.
    // This rank contributes `words` doubles. If all pass 0, or memory cannot be shared, nothing is shared.
    SharedBuffers(const Group& host, std::vector<int> ranks, std::size_t words);
    SharedBuffers(const SharedBuffers&) = delete;
    SharedBuffers& operator=(const SharedBuffers&) = delete;
    ~SharedBuffers();

    bool includes(int world_rank) const;
    // What an included rank contributed.
    double* memory_of(int world_rank) const;

private:
    std::vector<int> ranks_;
    MPI_Win window_ = MPI_WIN_NULL;
};

// A buffer's first word says whether the server still needs it.
inline void set_on_loan(double* buffer, bool on_loan) {
    std::atomic_ref(*buffer).store(on_loan ? 1 : 0, std::memory_order_release);
}
inline bool is_on_loan(double* buffer) {
    return std::atomic_ref(*buffer).load(std::memory_order_acquire) != 0;
}

}  // namespace memplace::tally
