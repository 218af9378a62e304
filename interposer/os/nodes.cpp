#include "interposer/os/nodes.h"

#include <numaif.h>

#include "interposer/os/file.h"
#include "interposer/os/memory.h"
#include "interposer/os/page_moves.h"
#include "interposer/os/proc.h"
#include "interposer/os/process.h"
#include "interposer/os/syscall.h"
#include "policy/base/fields.h"

namespace memplace::os {
namespace {

using plan::Binding;

NodeSet nodes_for_kernel(const plan::Level& level, const plan::Tiers& tiers) {
    if (level.binding != Binding::kPrefer || tiers.prefers_many) return level.nodes;
    return {tiers.nearest(current_node(), level.nodes)};
}

}  // namespace

Error bind_to_level(Range range, const plan::Level& level, const plan::Tiers& tiers) {
    return bind(range, level.binding, nodes_for_kernel(level, tiers));
}

bool Mover::move(Range range, const plan::Level& level, const plan::Tiers& tiers) {
    if (level.nodes.empty()) return true;
    const auto move_batches = [&] {
        const Bytes step = kBatch * page_size();
        bool is_done = true;
        for (Address begin = range.begin; begin < range.end && is_done; begin += step)
            is_done = move_batch({begin, std::min(begin + step, range.end)}, level, tiers);
        return is_done;
    };
    // mbind would take all to the node that is nearest to this thread. It is still the better way where there is no
    // choice, and the only one where that node is full or a container refuses move_pages.
    const bool has_choice = level.nodes.size() > 1 && level.binding != Binding::kInterleave;
    if (has_choice && move_batches()) return true;
    const Binding binding = level.binding == Binding::kLocal ? Binding::kPrefer : level.binding;
    const NodeSet nodes = nodes_for_kernel({binding, level.resource, level.nodes}, tiers);
    const auto bind_with = [&](unsigned flags) {
        return call(SYS_mbind, range.begin, range.size(), policy_mode(binding, nodes), nodes.mask(),
                    NodeSet::kMaxNodeArgument, flags);
    };
    bind_with(MPOL_MF_MOVE);
    if (bind_with(MPOL_MF_STRICT) == 0) return true;  // together with a move, this would overlook pages that are shared
    return !has_choice && move_batches();             // unlike mbind, it drops page cache to make room
}

bool Mover::move_batch(Range range, const plan::Level& level, const plan::Tiers& tiers) {
    std::size_t count = 0;
    for (Address page = range.begin; page < range.end; page += page_size()) pages_[count++] = page;
    if (locate_pages({pages_.data(), count}, results_) != 0) return false;
    std::size_t astray = 0;
    for (std::size_t i = 0; i < count; ++i) {
        if (results_[i] < 0 || level.nodes.contains(static_cast<Node>(results_[i]))) continue;
        pages_[astray] = pages_[i];
        targets_[astray++] = static_cast<int>(tiers.nearest(static_cast<Node>(results_[i]), level.nodes));
    }
    if (astray == 0) return true;
    return call(SYS_move_pages, 0, astray, pages_.data(), targets_.data(), results_.data(), MPOL_MF_MOVE) == 0 &&
           std::ranges::count(results_.begin(), results_.begin() + astray, -EACCES) == 0;
}

Error set_default_level(const plan::Level& level, const plan::Tiers& tiers) {
    const NodeSet nodes = level.binding == Binding::kLocal ? NodeSet{} : nodes_for_kernel(level, tiers);
    const long result =
        call(SYS_set_mempolicy, policy_mode(level.binding, nodes), nodes.mask(), NodeSet::kMaxNodeArgument);
    if (result != 0 || nodes.empty()) return error_of(result);
    // Mappings one by one, since migrate_pages would let root move the libraries of every other process as well.
    for_each_mapping([&](const Mapping& mapping) {
        if (mapping.rights != "rw-p") return;
        const Range range = mapping.range;
        call(SYS_mbind, range.begin, range.size(), policy_mode(level.binding, nodes), nodes.mask(),
             NodeSet::kMaxNodeArgument, MPOL_MF_MOVE);
        bind(range, Binding::kNone, {});
    });
    return 0;
}

bool has_policy_of_nodes() {
    NodeSet nodes;
    call(SYS_get_mempolicy, 0, nodes.mask(), NodeSet::kMaxNodeArgument, 0, 0);
    return !nodes.empty();
}

std::uint64_t demoted_pages() {
    std::uint64_t pages = 0;
    std::array<char, 256> buffer;
    File("/proc/vmstat", File::Mode::kRead).read_lines(buffer, [&](std::string_view line) {
        if (next_field(line, ' ').starts_with("pgdemote_")) pages += number_in(line);
    });
    return pages;
}

}  // namespace memplace::os
