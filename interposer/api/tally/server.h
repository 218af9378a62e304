// A rank that holds a share of the bins and does what compute ranks ask. protocol.h has the messages.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <span>
#include <vector>

#include "interposer/api/tally/group.h"
#include "interposer/api/tally/layout.h"
#include "interposer/api/tally/partition.h"
#include "interposer/api/tally/protocol.h"
#include "interposer/api/tally/shared_buffers.h"
#include "interposer/api/tally/store.h"

namespace memplace::tally {

class Server {
public:
    Server(const Group& world, const SharedBuffers& shared, const Settings& settings, int index);

    // Returns when told to stop.
    void serve();

private:
    struct Inbox {
        std::vector<double> words;
        MPI_Request request = MPI_REQUEST_NULL;
    };

    void listen(Inbox& inbox);
    MPI_Status await(Inbox& inbox);
    void catch_up(std::uint32_t batches);
    void add_scores(std::span<const double> message);
    bool add_loaned_scores();
    void answer_read(int rank, std::span<const double> message);
    void answer_transfer(int rank, std::span<const double> message);

    const Group& world_;
    Partition partition_;
    int index_;
    Store store_;
    std::uint32_t batches_ = 0;
    std::vector<Inbox> inboxes_;  // several, so that messages arrive while one is being added
    std::vector<Mailbox> mailboxes_;
};

}  // namespace memplace::tally
