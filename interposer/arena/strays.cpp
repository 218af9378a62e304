#include "interposer/arena/strays.h"

#include <algorithm>
#include <span>

#include "interposer/arena/headroom.h"
#include "interposer/os/page_moves.h"
#include "interposer/os/proc.h"
#include "interposer/os/room.h"

namespace memplace::arena {
namespace {

/// A prime, so that the samples of interleaved pages meet each node in turn.
constexpr std::size_t kSampleStep = 31;
/// Sampling a batch takes some microseconds, so this keeps looking near 1% of the time.
constexpr Nanoseconds kRestAfterBatch = 300'000;
/// One node may be ahead of another by this many batches, since a huge page goes to one node as a whole.
constexpr Bytes kBatchesOfSlack = 2;

/// This bounds the work on pages that cannot move, and on those that the kernel's own tiering keeps moving away.
Bytes most_moved() {
    return 2 * headroom::bytes_at_risk();
}

}  // namespace

void StrayMover::tend(std::span<Arena* const> arenas, Nanoseconds now, std::uint64_t page_faults,
                      Callback<bool&> pause) {
    moved_ = std::min(moved_, most_moved());  // a forked child starts anew
    if (now < next_look_ || moved_ == most_moved()) return;
    if (std::exchange(page_faults_seen_, page_faults) == page_faults && !is_unfinished_) return;
    is_unfinished_ = false;
    next_look_ = now;
    full_ = {};
    os::for_each_mapping([&](const os::Mapping& mapping) {
        if (!mapping.file.empty() || !mapping.rights.starts_with('r')) return;
        for (const Arena* arena : arenas) {
            if (arena == nullptr || !arena->holds(mapping.range.begin)) continue;
            const plan::Placement& placement = arena->backing().placement();
            if (!placement.stays_on_its_nodes()) return;
            visit(mapping.range, !placement.is_striped(), pause);
        }
    });
}

void StrayMover::visit(Range mapping, bool evens_out, Callback<bool&> pause) {
    const os::Policy policy = os::policy_at(mapping.begin);
    if (policy.binding != plan::Binding::kPrefer && policy.binding != plan::Binding::kInterleave) return;
    held_ = {};
    const Bytes size = kBatch * os::page_size();
    bool must_stop = false;
    for (Address begin = mapping.begin; begin < mapping.end && !must_stop; begin = round_up(begin + 1, size)) {
        if (moved_ >= most_moved() || (policy.nodes - full_).empty()) return;
        const Range batch{begin, std::min(round_up(begin + 1, size), mapping.end)};
        const Verdict verdict = judge(policy, evens_out);
        const auto has_strayed = [&](int node) {
            return node >= 0 && !verdict.keeps.contains(static_cast<Node>(node));
        };
        std::span samples(nodes_.data(), locate(batch, kSampleStep));
        // A budget may have moved the batch to another level meanwhile.
        if (std::ranges::any_of(samples, has_strayed) && os::policy_at(begin) == policy) {
            move(batch, verdict);
            samples = {nodes_.data(), locate(batch, kSampleStep)};
        }
        for (const int node : samples) {
            if (node >= 0) held_[static_cast<Node>(node)] += batch.size() / samples.size();
        }
        next_look_ += kRestAfterBatch;
        pause(must_stop);
        is_unfinished_ |= must_stop;
    }
}

StrayMover::Verdict StrayMover::judge(const os::Policy& policy, bool evens_out) const {
    const NodeSet open = policy.nodes - full_;
    if (policy.binding == plan::Binding::kPrefer) return {policy.nodes, open};
    Node neediest = *open.begin();
    for (const Node node : open) neediest = held_[node] < held_[neediest] ? node : neediest;
    Verdict verdict{{}, {neediest}};
    for (const Node node : policy.nodes) {
        if (!evens_out || held_[node] <= held_[neediest] + kBatchesOfSlack * kBatch * os::page_size())
            verdict.keeps.insert(node);
    }
    return verdict;
}

std::size_t StrayMover::locate(Range batch, std::size_t step) {
    std::size_t count = 0;
    for (Address page = batch.begin; page < batch.end; page += step * os::page_size()) pages_[count++] = page;
    return os::locate_pages({pages_.data(), count}, nodes_) == 0 ? count : 0;
}

void StrayMover::move(Range batch, const Verdict& verdict) {
    const std::size_t count = locate(batch, 1);
    std::size_t strays = 0;
    int source = -1;
    std::optional<Node> target;
    for (std::size_t index = 0; index < count; ++index) {
        if (nodes_[index] < 0 || verdict.keeps.contains(static_cast<Node>(nodes_[index]))) continue;
        if (std::exchange(source, nodes_[index]) != nodes_[index]) {
            while ((target = os::nearest_node(static_cast<Node>(source), verdict.receivers - full_)) &&
                   os::room_on_node(*target) < batch.size()) {
                full_.insert(*target);
            }
        }
        if (!target) break;
        pages_[strays] = pages_[index];
        targets_[strays++] = static_cast<int>(*target);
    }
    if (strays == 0) return;
    os::send_pages({pages_.data(), strays}, targets_, nodes_);
    moved_ += strays * os::page_size();
    is_unfinished_ = true;
}

}  // namespace memplace::arena
