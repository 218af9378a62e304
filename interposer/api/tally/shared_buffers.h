// The memory that the ranks of a host share: each sender's mailboxes, one for each server there, and then its buffers.
// Ranks are those of the tally's whole communicator.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <optional>
#include <vector>

#include "interposer/api/tally/group.h"
#include "interposer/api/tally/layout.h"
#include "interposer/api/tally/mailbox.h"

namespace memplace::tally {

class SharedBuffers {
public:
    // Collective over `host`, as is destruction. Each sender gets `buffer_words` doubles, and may have `loans` buffers
    // on loan. With 0 words, no server on the host, or an MPI that cannot share memory, nothing is shared.
    SharedBuffers(const Group& host, const Layout& layout, std::size_t buffer_words, std::size_t loans);
    SharedBuffers(const SharedBuffers&) = delete;
    SharedBuffers& operator=(const SharedBuffers&) = delete;
    ~SharedBuffers();

    // Null if nothing is shared.
    double* buffers_of(int sender) const;
    // Empty unless the two ranks share memory.
    std::optional<Mailbox> mailbox(int sender, int server) const;
    std::vector<Mailbox> mailboxes_of(int server) const;

private:
    std::size_t* memory_of(int sender) const;

    std::vector<int> neighbours_;
    std::vector<int> servers_;  // those among the neighbours
    std::size_t mailbox_words_;
    MPI_Win window_ = MPI_WIN_NULL;
};

}  // namespace memplace::tally
