#include "interposer/api/tally/settings.h"

#include <cinttypes>
#include <limits>

#include "interposer/api/tally/error.h"
#include "interposer/api/tally/store.h"

namespace memplace::tally {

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

}  // namespace memplace::tally
