#include "interposer/support/reclaim.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>

#include "interposer/os/clock.h"
#include "interposer/os/memory.h"
#include "interposer/os/page_moves.h"
#include "interposer/os/room.h"
#include "interposer/os/syscall.h"

namespace memplace::reclaim {
namespace {

constexpr std::size_t kBatch = 512;
/// How much the balloon grows between two looks at what room is left.
constexpr Bytes kBalloonStep = 8 * kMiB;
/// Reclaim can be slow, and the caller may have the program's signals blocked.
constexpr Nanoseconds kLongestInflation = 10 * kSecond;

/// For at most kBatch pages.
bool gather_batch(const NodeSet& nodes, Range range) {
    std::array<Address, kBatch> pages;
    std::array<int, kBatch> found;
    std::size_t count = 0;
    const auto keep_strays = [&] {
        if (os::locate_pages({pages.data(), count}, found) != 0) return false;
        std::size_t strays = 0;
        for (std::size_t index = 0; index < count; ++index) {
            if (found[index] >= 0 && !nodes.contains(static_cast<Node>(found[index]))) pages[strays++] = pages[index];
        }
        count = strays;
        return true;
    };
    for (Address page = range.begin; page < range.end; page += os::page_size()) pages[count++] = page;
    if (!keep_strays()) return false;
    if (count == 0) return true;

    auto node = nodes.begin();
    for (std::size_t turn = range.begin / (kBatch * os::page_size()) % nodes.size(); turn > 0; --turn) ++node;
    if (os::room_on_node(*node) < count * os::page_size()) return false;
    std::array<int, kBatch> targets;
    targets.fill(static_cast<int>(*node));
    os::send_pages({pages.data(), count}, targets, found);
    return keep_strays() && count <= kBatch / 16;  // the kernel may be busy with a few
}

}  // namespace

bool gather_on(const NodeSet& nodes, Range range) {
    const Bytes step = kBatch * os::page_size();
    bool is_done = !nodes.empty();
    for (Address begin = range.begin; begin < range.end && is_done; begin += step)
        is_done = gather_batch(nodes, {begin, std::min(begin + step, range.end)});
    return is_done;
}

// It fills a balloon of that size on the node, and then lets go of it. The balloon is shared memory that is mapped a
// step at a time, so that it never shows in the resident size by which a batch system judges the job.
void free_up(Node node, Bytes wanted) {
    const Bytes free = os::free_on_node(node);
    if (free >= wanted) return;
    // The other ranks of the job may be doing the same.
    const Bytes size =
        round_down(std::min({wanted, kMostFreed, os::room_on_node(node), os::room_in_cgroup() / 2}), os::page_size());
    if (size <= free || !os::node_of_page(address_of(&size))) return;  // a container may refuse move_pages

    const Range balloon = os::map_shared(size);
    if (balloon.empty()) return;
    os::call(SYS_madvise, balloon.begin, size, MADV_DONTFORK);
    const Nanoseconds deadline = os::now() + kLongestInflation;
    bool goes_on = os::bind(balloon, plan::Binding::kPrefer, {node}) == 0;
    for (Address begin = balloon.begin; begin < balloon.end && goes_on; begin += kBalloonStep) {
        const Range step{begin, std::min(begin + kBalloonStep, balloon.end)};
        for (Address page = step.begin; page < step.end; page += os::page_size())
            *reinterpret_cast<volatile char*>(page) = 0;
        goes_on = gather_on({node}, step) && os::room_in_cgroup() >= balloon.end - step.end && os::now() < deadline;
        os::call(SYS_madvise, step.begin, step.size(), MADV_DONTNEED);
    }
    os::unmap(balloon);
}

}  // namespace memplace::reclaim
