#include "interposer/api/tally/member.h"

#include "interposer/api/tally/error.h"
#include "interposer/api/tally/layout.h"
#include "interposer/api/tally/outbox.h"

namespace memplace::tally {

Member::Member(const Group& world, const memplace_tally_options& options) {
    const Settings settings = agree_on_settings(world, options);
    MPI_Comm neighbours = MPI_COMM_NULL;
    MPI_Comm_split_type(world.comm(), MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &neighbours);
    const Group host(neighbours);
    const Layout layout = lay_out(world, host, settings);
    const bool computes = layout.server == Layout::kComputes;

    MPI_Comm compute = MPI_COMM_NULL;
    MPI_Comm_split(world.comm(), computes ? 0 : MPI_UNDEFINED, 0, &compute);
    if (computes) compute_.emplace(compute);

    const bool lends = settings.mode != MEMPLACE_TALLY_BLOCKING;
    shared_.emplace(host, layout, lends ? Outbox::words_needed(settings) : 0, settings.in_flight + 1);

    world.together([&] {
        if (!computes) {
            server_.emplace(world, *shared_, settings, layout.server);
        } else if (settings.servers == 0) {
            client_.emplace(*compute_, settings.bins, local_bins(*compute_, settings));
        } else {
            client_.emplace(*compute_, settings.bins,
                            remote_bins(*compute_, world, *shared_, layout.servers, settings));
        }
    });
}

MPI_Comm Member::duplicate_compute() const {
    return compute_ ? duplicate(compute_->comm()) : MPI_COMM_NULL;
}

Client& Member::client() {
    if (!client_) fail(Status::kOutOfOrder, "this rank is a server: it calls only memplace_tally_serve and _destroy");
    return *client_;
}

void Member::serve() {
    if (client_) fail(Status::kOutOfOrder, "this rank computes: only those that got MPI_COMM_NULL serve");
    if (!server_) fail(Status::kOutOfOrder, "this server has already served");
    server_->serve();
    server_.reset();
    shared_.reset();  // the compute ranks are waiting to release it too
}

void Member::leave() {
    if (client_) client_->close();
    if (server_) serve();
}

}  // namespace memplace::tally
