#include "interposer/features/replica/rule_protector.h"

#include "interposer/arena/lanes.h"
#include "interposer/arena/page_map.h"
#include "interposer/os/memory.h"
#include "interposer/os/page_moves.h"

namespace memplace::replica {
namespace {

Unsteered why_unsteered(const steer::Read& read, const Chunk& chunk) {
    if (read.miss == steer::Miss::kLeftAlone) return Unsteered::kLeftAlone;
    if (read.miss == steer::Miss::kMeetsUnsealedParts) return Unsteered::kPartlySealed;
    if (read.miss) return read.miss == steer::Miss::kMixedLoad ? Unsteered::kMixedLoad : Unsteered::kNotYetFound;
    if (chunk.is_pinned() || chunk.holds != 0) return Unsteered::kPinned;
    return chunk.history.has_been_written() ? Unsteered::kWritten : Unsteered::kNotYetSealed;
}

}  // namespace

Range RuleProtector::claim_lane(Bytes size) {
    // A rule that replicates on request may have a heap for each node, and hoards.
    const Bytes share = is_on_request() ? Bytes{round_up(std::max(size, lane.size() / 128), kGiB)} : lane.size();
    const Address begin = lane.begin + claimed_.fetch_add(share);
    return size > share || begin + share > lane.end ? arena::claim_lane(size) : Range{begin, begin + share};
}

/// Until it is sealed, and if it never is, data lies where its readers share the distance fairly.
bool RuleProtector::bind(Range range) {
    if (is_on_request() || !is_bound()) return !is_on_request();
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
    return true;
}

void RuleProtector::prepare(Range fresh, bool is_dense) {
    bind(fresh);
    if (rule.placement.huge_pages != plan::HugePages::kAsSystem)
        os::advise_huge_pages(fresh, is_dense ? wants_huge_pages() : rule.placement.takes_huge_pages_at_once());
}

void RuleProtector::on_taken(Range range) {
    if (!is_on_request()) {
        if (!has_writable_data.load(std::memory_order_relaxed)) has_writable_data = true;
        on_use_(range.size());
    }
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
        const Chunk* chunk =
            (counted_shadows & only(copy)) == 0 ? nullptr : shared_.protection.find(mapping - distances[copy]);
        if (chunk != nullptr && !chunk->is_aliased && shared_.rule_of(mapping - distances[copy], *chunk) == this)
            return true;
    }
    return false;
}

void RuleProtector::count(const steer::Read& read, Address address, const Chunk& chunk) const {
    if (counted_shadows == 0 || !wants(chunk) || read.weight == 0) return;
    Figures& sums = figures();
    ++sums.samples;
    sums.reads += read.weight;
    (read.copy ? sums.steered_reads : sums.unsteered_reads[static_cast<std::size_t>(why_unsteered(read, chunk))]) +=
        read.weight;
    const std::optional<Node> node =
        os::node_of_page(read.copy ? address + shared_.protection.distances()[*read.copy] : address - chunk.shift);
    if (!node) return;
    sums.located_reads += read.weight;
    const plan::CopyHome& home = homes()[read.own_copy];
    if (node == read.node || node == home.best || node == home.second) sums.local_reads += read.weight;
}

}  // namespace memplace::replica
