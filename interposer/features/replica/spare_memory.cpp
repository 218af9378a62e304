#include "interposer/features/replica/spare_memory.h"

#include <algorithm>

#include "interposer/arena/promises.h"
#include "interposer/os/memory.h"
#include "interposer/os/proc.h"
#include "interposer/os/room.h"

namespace memplace::replica {
namespace {

/// Memory can also go to other processes, or to mappings that we do not see. So the next look comes before each CPU
/// could have touched a quarter of its share of what is spare, at two bytes a nanosecond.
constexpr unsigned kSpareBytesForEachNanosecond = 8;
constexpr Nanoseconds kShortestBetweenLooks = 5 * kMillisecond;
constexpr Nanoseconds kLongestBetweenLooks = 500 * kMillisecond;

Bytes room_on_host() {
    const std::optional<NodeSet> nodes = os::allowed_nodes();
    return nodes ? os::room_on_nodes(*nodes) : os::kAmpleRoom;
}

}  // namespace

Bytes SpareMemory::measure() const {
    Bytes touched = holdings_.replaced;
    os::for_each_status([&](std::string_view key, std::uint64_t kib) {
        if (key == "RssAnon:" || key == "VmSwap:") touched += kib * kKiB;
    });
    const Bytes promised = arena::promises.total();
    return spare_of(std::min(room_on_host(), os::room_in_cgroup()), promised - std::min(promised, touched),
                    holdings_.extra);
}

bool SpareMemory::is_bounded_by_cgroup() {
    return os::room_in_cgroup() < room_on_host();
}

bool SpareMemory::review(unsigned cpus) {
    const Bytes promised = arena::promises.total();
    const Bytes spare = measure();
    const std::uint64_t time_to_fill = spare / kSpareBytesForEachNanosecond / std::max(cpus, 1U);
    due_ =
        os::now() + (is_short() ? kLongestBetweenLooks
                                : std::clamp<Nanoseconds>(time_to_fill, kShortestBetweenLooks, kLongestBetweenLooks));
    if (spare == 0 && holdings_.extra > 0 && !is_short()) {
        given_up_ = holdings_.extra;
        return true;  // the limit stays, so that whoever has met it waits until they have gone
    }
    if (spare >= 2 * given_up_.load()) given_up_ = 0;
    arena::promises.set_limit(holdings_.extra == 0 || is_short() ? kUnlimited : promised + spare);
    return false;
}

}  // namespace memplace::replica
