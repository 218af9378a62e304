#include "interposer/features/follow/mover.h"

#include <algorithm>
#include <bit>

#include "interposer/arena/huge_pages.h"
#include "interposer/os/aside.h"
#include "interposer/os/clock.h"
#include "interposer/os/memory.h"
#include "interposer/os/page_moves.h"
#include "interposer/os/page_state.h"
#include "interposer/os/room.h"
#include "policy/base/hash.h"

namespace memplace::follow {
namespace {

/// Each run of extents that is kept on small pages may take two mappings.
constexpr unsigned kMostSplitRuns = 2048;

}  // namespace

Mover::Outcome Mover::carry_out(const Order& order) {
    const Bytes extent = kBatch * os::page_size();
    const Range range = order.object.range;
    spreads_ = order.layout.shared_share() > 0 && std::popcount(order.sharers) > 1 && !is_spread_already(order);
    Outcome outcome;
    for (Address begin = std::max(order.from, range.begin); begin < range.end && outcome.error == 0;) {
        if (outcome.time >= order.most_time) {
            outcome.stopped_at = begin;
            break;
        }
        const Range pages{begin, std::min<Address>(round_up(begin + 1, extent), range.end)};
        place_extent(order, pages, outcome);
        begin = pages.end;
    }
    return outcome;
}

/// Any even spread serves as well as ours, such as that of a parallel fill.
bool Mover::is_spread_already(const Order& order) {
    constexpr std::size_t kProbes = 256;
    const Range range = order.object.range;
    std::size_t count = 0;
    for (std::size_t probe = 0; probe < kProbes; ++probe) {
        const Bytes part = range.size() / kProbes;
        const Address address = range.begin + probe * part + Hash().add(probe).value() % part;
        if (order.layout.user_of(address) == kSeveralGroups) pages_[count++] = round_down(address, os::page_size());
    }
    if (os::locate_pages({pages_.data(), count}, nodes_) != 0) return false;
    const std::span nodes(nodes_.data(), count);
    const auto present = std::ranges::count_if(nodes, [](int node) { return node >= 0; });
    const auto is_crowded = [&](int node) {
        return node >= 0 && 4 * std::ranges::count(nodes, node) * std::popcount(order.sharers) > 5 * present;
    };
    return std::ranges::none_of(nodes, is_crowded);
}

/// The extents of a shared part go to its groups in turn, which keeps huge pages whole.
std::optional<Group> Mover::group_for(const Order& order, Address page, Group user) const {
    if (user < kSeveralGroups) return user;
    if (user == kUnknownGroup || !spreads_) return std::nullopt;
    std::uint64_t sharers = order.sharers;
    for (Address turn = page / (kBatch * os::page_size()) % static_cast<unsigned>(std::popcount(sharers)); turn > 0;
         --turn)
        sharers &= sharers - 1;
    return static_cast<Group>(std::countr_zero(sharers));
}

std::optional<Node> Mover::target_for(const Order& order, int node, Group group) const {
    if (node < 0) return std::nullopt;
    const auto present = static_cast<Node>(node);
    const Node home = plan_.following.home_of(present, group);
    const NodeSet& allowed = plan_.rules[*order.object.rule].placement.nodes;
    if (home == present || (allowed.contains(present) && !allowed.contains(home))) return std::nullopt;
    return home;
}

/// Asking about a few pages is forty times quicker than asking about all.
bool Mover::seems_in_place(const Order& order, Range pages, Group user) {
    constexpr std::size_t kProbes = 8;
    const std::optional<Group> group = group_for(order, pages.begin, user);
    if (!group) return true;
    const Bytes last = pages.size() / os::page_size() - 1;
    for (std::size_t probe = 0; probe < kProbes; ++probe)
        pages_[probe] = pages.begin + last * probe / (kProbes - 1) * os::page_size();
    const std::span nodes(nodes_.data(), kProbes);
    return os::locate_pages({pages_.data(), kProbes}, nodes) == 0 &&
           std::ranges::none_of(nodes, [&](int node) { return node < 0 || target_for(order, node, *group); });
}

void Mover::place_extent(const Order& order, Range pages, Outcome& outcome) {
    const Bytes page = os::page_size();
    const std::optional<Group> sole_user = order.layout.sole_user_of(pages);
    if (sole_user && seems_in_place(order, pages, *sole_user)) return;

    const std::size_t count = pages.size() / page;
    for (std::size_t index = 0; index < count; ++index) pages_[index] = pages.begin + index * page;
    outcome.error = os::locate_pages({pages_.data(), count}, nodes_);
    std::size_t sent = 0;
    std::uint64_t groups = 0;
    bool has_owner = false;
    for (std::size_t index = 0; index < count && outcome.error == 0; ++index) {
        const Group user = sole_user ? *sole_user : order.layout.user_of(pages_[index] + page / 2);
        const std::optional<Group> group = group_for(order, pages_[index], user);
        if (!group) continue;
        groups |= std::uint64_t{1} << *group;
        has_owner |= user != kSeveralGroups;
        const std::optional<Node> target = target_for(order, nodes_[index], *group);
        if (!target) continue;
        pages_[sent] = pages_[index];
        targets_[sent++] = static_cast<int>(*target);
    }
    if (sent == 0) return;

    const Nanoseconds began = os::read_clock(CLOCK_THREAD_CPUTIME_ID);
    // The kernel moves all of a huge page for the sake of any part of it.
    const bool is_divided = std::popcount(groups) > 1 || (has_owner && count < kBatch);
    if (is_divided) split_huge_page(order.object, pages);
    // One call for each node, since the kernel flushes the TLBs whenever the target changes.
    for (std::size_t first = 0, end = 0; first < sent && outcome.error == 0; first = end) {
        const int target = targets_[first];
        for (std::size_t index = first; index < sent; ++index) {
            if (targets_[index] != target) continue;
            std::swap(pages_[index], pages_[end]);
            std::swap(targets_[index], targets_[end++]);
        }
        if (take_room(static_cast<Node>(target), (end - first) * page))
            outcome.error = os::send_pages({&pages_[first], end - first}, {&targets_[first], end - first}, nodes_);
    }
    if (outcome.error == EACCES) outcome.error = 0;  // the cpuset has lost that node
    if (os::locate_pages({pages_.data(), sent}, nodes_) == 0) {
        for (std::size_t index = 0; index < sent; ++index)
            (nodes_[index] == targets_[index] ? outcome.moved : outcome.refused) += page;
    }
    if (is_divided && order.object.lies_in_arena() &&
        plan_.rules[*order.object.rule].placement.has_huge_pages_where_dense())
        arena::watch_extents(pages);  // small objects may all end on one node
    outcome.time += os::read_clock(CLOCK_THREAD_CPUTIME_ID) - began;
}

/// A move to a full node would push other pages out to swap.
bool Mover::take_room(Node node, Bytes size) {
    if (!has_room_figure_.contains(node)) {
        room_[node] = 0;
        os::run_with_own_descriptors([&] { room_[node] = os::room_on_node(node); });
        has_room_figure_.insert(node);
    }
    if (room_[node] < size) return false;
    room_[node] -= size;
    return true;
}

/// The advice keeps khugepaged from joining the pages again.
void Mover::split_huge_page(const object::Object& object, Range pages) {
    const Address extent = round_down(pages.begin, os::huge_page_size());
    const bool is_new_run = extent - std::exchange(last_split_, extent) > os::huge_page_size();
    const bool is_heap = object.lies_in_arena();
    const bool may_advise = !is_new_run || ++split_runs_ <= kMostSplitRuns;
    if (may_advise && is_heap) arena::withdraw_huge_pages(pages);
    if (may_advise && (!is_heap || plan_.rules[*object.rule].placement.takes_huge_pages_at_once()))
        os::advise_huge_pages(pages, false);
    os::split_huge_page(pages.begin);
}

}  // namespace memplace::follow
