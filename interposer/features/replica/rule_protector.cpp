#include "interposer/features/replica/rule_protector.h"

#include "interposer/arena/lanes.h"
#include "interposer/arena/page_map.h"
#include "interposer/os/memory.h"
#include "interposer/os/page_moves.h"

namespace memplace::replica {

Range RuleProtector::claim_lane(Bytes size) {
    return size > lane.size() || std::exchange(has_claimed_, true) ? arena::claim_lane(size) : lane;
}

/// Until it is sealed, and if it never is, data lies where its readers share the distance fairly.
void RuleProtector::bind(Range range) {
    if (!is_bound()) return;
    NodeSet nodes;
    const CopySet copies = wanted(shared_.reachable);
    for (unsigned copy = 0; copy < homes().size(); ++copy) {
        if ((copies & only(copy)) != 0) nodes.insert(homes()[copy].best);
    }
    if (nodes.size() > 1) {
        os::bind(range, plan::Binding::kInterleave, nodes);
    } else if (!nodes.contains(os::current_node())) {
        os::bind(range, plan::Binding::kPrefer, nodes);
    }
}

void RuleProtector::prepare(Range fresh, bool is_dense) {
    bind(fresh);
    if (rule.placement.huge_pages != plan::HugePages::kAsSystem)
        os::advise_huge_pages(fresh, is_dense ? wants_huge_pages() : rule.placement.takes_huge_pages_at_once());
}

void RuleProtector::on_taken(Range range) {
    on_use_(range.size());
    if (!lane.contains(range.begin) || !shared_.protection.take(range)) {
        return note(Obstacle::kNoCopies,
                    "the addresses for replicated data are taken or used up, so some of it is not replicated");
    }
    // A block that grows in place stays pinned as a whole.
    const arena::Span* span = arena::PageMap::at(range.end - arena::PageMap::kPage);
    if (span != nullptr && span->range.begin < range.begin && shared_.protection.is_pinned(span->block))
        shared_.protection.pin(range);
    for (Address highest = top; highest < range.end && !top.compare_exchange_weak(highest, range.end);) {
    }
}

bool RuleProtector::holds(Address mapping) const {
    const std::span<const Address> distances = shared_.protection.distances();
    for (unsigned copy = 0; copy < distances.size(); ++copy) {
        if ((counted_shadows & only(copy)) != 0 && lane.contains(mapping - distances[copy])) return true;
    }
    return false;
}

void RuleProtector::count(const steer::Read& read) const {
    Figures& sums = figures();
    sums.reads += read.weight;
    if (read.copy) sums.steered_reads += read.weight;
    const std::optional<Node> node =
        os::node_of_page(read.address + (read.copy ? shared_.protection.distances()[*read.copy] : 0));
    if (!node) return;
    sums.located_reads += read.weight;
    const plan::CopyHome& home = homes()[read.own_copy];
    if (node == read.node || node == home.best || node == home.second) sums.local_reads += read.weight;
}

}  // namespace memplace::replica
