// One rank's part in a tally, from the split of the communicator until the tally is freed. It is a Server or a Client.
#pragma once

#include <mpi.h>

#include <optional>

#include "interposer/api/include/memplace/tally.h"
#include "interposer/api/tally/client.h"
#include "interposer/api/tally/group.h"
#include "interposer/api/tally/server.h"
#include "interposer/api/tally/shared_buffers.h"

namespace memplace::tally {

class Member {
public:
    // Collective over `world`, which must outlive the object.
    Member(const Group& world, const memplace_tally_options& options);

    // Collective over the compute ranks. Servers get MPI_COMM_NULL.
    MPI_Comm duplicate_compute() const;

    // Each throws on a rank of the other kind.
    Client& client();
    void serve();

    // Collective. A server that has not served yet does so now, since the others count on it.
    void leave();

private:
    std::optional<Group> compute_;
    std::optional<SharedBuffers> shared_;
    std::optional<Client> client_;
    std::optional<Server> server_;
};

}  // namespace memplace::tally
