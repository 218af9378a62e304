#include "interposer/api/tally/layout.h"

#include <algorithm>
#include <array>
#include <cinttypes>
#include <limits>
#include <vector>

#include "interposer/api/tally/error.h"
#include "interposer/api/tally/free_memory.h"
#include "interposer/api/tally/partition.h"
#include "interposer/api/tally/store.h"

namespace memplace::tally {
namespace {

// For each rank, the lowest rank on its host.
std::vector<int> find_hosts(const Group& world, const Group& own_host) {
    const auto host = static_cast<int>(own_host.extremes(world.rank()).least);
    std::vector<int> hosts(static_cast<std::size_t>(world.size()));
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallgather(&host, 1, MPI_INT, hosts.data(), 1, MPI_INT, world.comm(), &request);
    wait(request);
    return hosts;
}

// A double, since copies of a large tally can add up to more than 64 bits hold.
double bytes_on_host(int host, const std::vector<int>& hosts, const std::vector<int>& servers, std::int64_t bins) {
    if (servers.empty()) {
        return static_cast<double>(bins * Store::kBytesPerBin) * static_cast<double>(std::ranges::count(hosts, host));
    }
    const Partition partition(bins, static_cast<int>(servers.size()));
    std::int64_t held = 0;
    for (int server = 0; const int rank : servers) {
        if (hosts[static_cast<std::size_t>(rank)] == host) held += partition.bins_of(server);
        ++server;
    }
    return static_cast<double>(held * Store::kBytesPerBin);
}

void require_room(double needed, const Settings& settings) {
    const auto room = static_cast<double>(settings.host_memory != 0 ? settings.host_memory : free_memory());
    if (needed <= room) return;
    std::array<char, MPI_MAX_PROCESSOR_NAME> name{};
    int length = 0;
    MPI_Get_processor_name(name.data(), &length);
    fail(Status::kTooLarge, "the tally is too large: its bins need %.0f bytes on host %s, %s %.0f; %s", needed,
         name.data(), settings.host_memory != 0 ? "and the option host_memory allows" : "where the job has room for",
         room, settings.servers == 0 ? "use servers, so that no rank holds all bins" : "use servers on more hosts");
}

}  // namespace

Settings agree_on_settings(const Group& world, const memplace_tally_options& options) {
    constexpr std::int64_t kAny = std::numeric_limits<std::int64_t>::max();
    constexpr std::int32_t kDefaultMessageBytes = 64 << 10;
    constexpr std::int32_t kDefaultInFlight = 64;

    // All ranks hold the same value by the time its range is checked, so they fail alike.
    const auto agreed = [&](const char* name, std::int64_t value, std::int64_t least, std::int64_t most) {
        if (const auto [low, high] = world.extremes(value); low != high) {
            fail(Status::kBadArgument, "the option %s differs between ranks: %" PRId64 " and %" PRId64, name, low,
                 high);
        }
        if (value < least) {
            fail(Status::kBadArgument, "the option %s is %" PRId64 ", and must be at least %" PRId64, name, value,
                 least);
        }
        if (value > most) {
            fail(Status::kBadArgument, "the option %s is %" PRId64 ", and must be at most %" PRId64, name, value, most);
        }
        return value;
    };
    const std::int32_t message_bytes = options.message_bytes != 0 ? options.message_bytes : kDefaultMessageBytes;
    const std::int32_t in_flight = options.in_flight != 0 ? options.in_flight : kDefaultInFlight;
    const Settings settings = {
        agreed("bins", options.bins, 1, kAny),
        static_cast<int>(agreed("servers", options.servers, 0, kAny)),
        static_cast<memplace_tally_mode>(agreed("mode", options.mode, 0, MEMPLACE_TALLY_BLOCKING)),
        static_cast<std::size_t>(agreed("message_bytes", message_bytes, 64, 1 << 26)) / sizeof(double),
        static_cast<std::size_t>(agreed("in_flight", in_flight, 1, 1 << 16)),
        agreed("host_memory", options.host_memory, 0, kAny),
    };
    if (settings.servers >= world.size()) {
        fail(Status::kBadArgument, "%d servers leave none of the %d ranks to compute", settings.servers, world.size());
    }
    if (settings.bins > kAny / Store::kBytesPerBin) {
        fail(Status::kTooLarge, "the tally is too large: %" PRId64 " bins take more than 8 EiB", settings.bins);
    }
    return settings;
}

Layout lay_out(const Group& world, const Group& host, const Settings& settings) {
    const std::vector<int> hosts = find_hosts(world, host);
    Layout layout = {choose_servers(hosts, settings.servers), Layout::kComputes};
    const std::vector<int>& servers = layout.servers;
    if (const auto self = std::ranges::find(servers, world.rank()); self != servers.end()) {
        layout.server = static_cast<int>(self - servers.begin());
    }
    for (int rank = 0; const int its_host : hosts) {
        if (its_host == hosts[static_cast<std::size_t>(world.rank())]) layout.neighbours.push_back(rank);
        ++rank;
    }
    world.together([&] {
        if (host.rank() == 0) require_room(bytes_on_host(world.rank(), hosts, servers, settings.bins), settings);
    });
    return layout;
}

}  // namespace memplace::tally
