// A compute rank's scores on their way to the servers. Not thread-safe.
//
// It owns at most in_flight + servers buffers. MPI would queue short messages at a slow server without limit, so a
// fence follows every few messages to a server, and the sender waits for one fence before it sends the next.
// Loans need no fence, since the buffer stays away until the server is done with it.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "interposer/api/tally/group.h"
#include "interposer/api/tally/layout.h"
#include "interposer/api/tally/protocol.h"
#include "interposer/api/tally/shared_buffers.h"

namespace memplace::tally {

class Outbox {
public:
    Outbox(const Group& world, const SharedBuffers& shared, const std::vector<int>& servers, const Settings& settings);

    // The doubles that its buffers take. They lie in `shared` if anything is shared.
    static std::size_t words_needed(const Settings& settings);

    // The most scores that one call to post() takes.
    std::int64_t longest_event() const { return static_cast<std::int64_t>(message_words_ - kHeaderWords); }

    // Copies the scores. Waits while the servers are too far behind.
    void post(int server, RangeHeader header, const double* scores);

    // Returns once the servers have matched everything.
    void flush();

private:
    struct Channel {
        int rank;
        std::optional<Mailbox> mailbox;
        bool knows_batch = false;  // it has had an MPI message in this batch
        double* buffer = nullptr;  // being filled
        std::size_t words = 0;
        std::size_t unfenced = 0;  // messages since the last fence
        MPI_Request fence = MPI_REQUEST_NULL;
    };

    struct Flight {
        double* buffer;
        MPI_Request request;  // null for a loan
    };

    void append(Channel& channel, RangeHeader header, const double* scores);
    void send(Channel& channel);
    void fence(Channel& channel);
    void reclaim(std::size_t most_left);

    const Group& world_;
    bool packs_;
    std::size_t message_words_;
    std::size_t most_in_flight_;
    std::size_t fence_interval_;
    std::vector<Channel> channels_;
    std::unique_ptr<double[]> private_memory_;
    std::vector<double*> free_;  // a stack: the buffer used last is the one still in cache
    std::deque<Flight> flights_;
    unsigned events_ = 0;
};

}  // namespace memplace::tally
