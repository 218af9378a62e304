#include "interposer/features/auto/tier_pair.h"

#include <algorithm>

#include "interposer/os/aside.h"
#include "interposer/os/page_moves.h"
#include "interposer/os/proc.h"
#include "interposer/os/room.h"

namespace memplace::automatic {

Address start_of_object_at(Address address) {
    const std::optional<object::Object> hoard = arena::Hoard::object_at(address);
    const auto found = hoard ? hoard : object::Index::of_process()->find(object::Level::kPages, address);
    return found ? found->range.begin : 0;
}

Bytes BudgetedTiers::unit() const {
    const Bytes share = std::min(account_.caps[0], budget_.share(account_.resource_of(0)));
    return std::max(account_.cells.cell(), std::min(bit_floor(share / 24), 8 * kMiB));
}

/// Room on one socket alone may be far from the threads, where a cold unit that lies near them could make way.
bool OverflowedTiers::has_room() {
    bool has_room = true;
    os::run_with_own_descriptors([&] {
        for (const Node node : fast_nodes()) {
            has_room = has_room && os::room_on_node(node) >= 2 * unit();
        }
    });
    return has_room;
}

/// One page stands for its unit.
void OverflowedTiers::for_each_run(bool in_fast_tier, Callback<Range> each) {
    const NodeSet& wanted = in_fast_tier ? fast_nodes() : slow_.nodes;
    const auto visit = [&](const os::Mapping& mapping) {
        if (!mapping.file.empty() || !mapping.rights.starts_with("rw") || !arena_.holds(mapping.range.begin)) return;
        const Range units = mapping.range.interior(unit());
        std::array<Address, 256> pages;
        std::array<int, 256> nodes;
        for (Address next = units.begin; next < units.end;) {
            std::size_t count = 0;
            for (; count < pages.size() && next < units.end; next += unit()) pages[count++] = next + unit() / 2;
            if (os::locate_pages({pages.data(), count}, nodes) != 0) return;
            for (std::size_t index = 0; index < count; ++index) {
                if (wanted.contains(static_cast<Node>(nodes[index])))
                    each({pages[index] - unit() / 2, pages[index] + unit() / 2});
            }
        }
    };
    os::run_with_own_descriptors([&] { os::for_each_mapping(visit); });
}

TierPair::Exchange OverflowedTiers::exchange(Range hot, Range cold) {
    plan::Level fast{plan::Binding::kPrefer, plan::Resource::kDram, fast_nodes()};
    if (!cold.empty()) {
        const std::optional<Node> vacated = os::node_of_page(cold.begin + unit() / 2);
        if (!vacated || !fast_nodes().contains(*vacated) || !mover_.move(cold, slow_, tiers_))
            return {.has_more_to_bring = true};
        fast.nodes = {*vacated};
    }
    return {.bytes = mover_.move(hot, fast, tiers_) ? hot.size() : Bytes{0}};
}

}  // namespace memplace::automatic
