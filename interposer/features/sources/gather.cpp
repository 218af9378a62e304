#include "interposer/features/sources/gather.h"

#include <algorithm>
#include <bit>

#include "interposer/os/page_moves.h"
#include "interposer/os/remapping.h"
#include "policy/base/hash.h"

namespace memplace::sources {

Gatherer::Gatherer(const Region& region, const plan::Tiers& tiers, bool evens_out, std::optional<Node> home)
    : region_(region), tiers_(tiers), evens_out_(evens_out), home_(home), turn_(turn_of(region.object.range.size())) {}

Gatherer::~Gatherer() {
    os::unmap(memory_);
}

Bytes Gatherer::turn_of(Bytes size) {
    return std::clamp<Bytes>(std::bit_floor<std::uint64_t>(size / 128), os::page_size(), kLargestFolio);
}

Range Gatherer::part_at(Address begin) const {
    return {begin,
            std::min(region_.origin + round_up(region_.offset_of(begin) + 1, part_size()), region_.object.range.end)};
}

bool Gatherer::prepare() {
    if (scratch_ == nullptr) memory_ = os::map(round_up(sizeof(Scratch), os::page_size()));
    scratch_ = static_cast<Scratch*>(memory_.data());
    return scratch_ != nullptr;
}

Node Gatherer::target_of(Address page, Node now) {
    if (!policy_range_.contains(page)) {
        // A budget's cells are no smaller, and a stripe is then missed by a small part of the region at most.
        const Bytes step = std::min<Bytes>(turn_, std::max<Bytes>(64 * kKiB, os::page_size()));
        policy_range_ = {page, round_up(page + 1, step)};
        policy_ = os::policy_at(page);
    }
    if (policy_.binding == plan::Binding::kLocal) return home_.value_or(now);
    if (policy_.nodes.empty()) return now;
    const bool interleaves = policy_.binding == plan::Binding::kInterleave;
    if (policy_.nodes.contains(now) && !(interleaves && evens_out_)) return now;
    if (!interleaves) return tiers_.nearest(home_.value_or(now), policy_.nodes);
    // A folio ends up on the node of its last page, so each starts the round with another.
    const Bytes offset = region_.offset_of(page);
    const std::uint64_t turns = offset / turn_ + (turn_ < kLargestFolio ? offset / kLargestFolio : 0);
    auto node = policy_.nodes.begin();
    for (std::uint64_t left = turns % policy_.nodes.size(); left > 0; --left) ++node;
    return *node;
}

std::size_t Gatherer::keep_strays(std::size_t count) {
    auto& [pages, nodes, targets] = *scratch_;
    if (os::locate_pages({pages.data(), count}, nodes) != 0) return 0;
    std::size_t strays = 0;
    for (std::size_t i = 0; i < count; ++i) {
        if (nodes[i] < 0) continue;
        targets[strays] = static_cast<int>(target_of(pages[i], static_cast<Node>(nodes[i])));
        if (targets[strays] != nodes[i]) pages[strays++] = pages[i];
    }
    return strays;
}

bool Gatherer::finds_strays(Range range, bool fetches) {
    constexpr std::size_t kSamples = 32;
    if (!prepare()) return false;
    const Bytes page = os::page_size();
    const std::size_t count = std::min<std::size_t>(kSamples, range.size() / page);
    const std::size_t pages_in_run = range.size() / page / count;
    for (std::size_t run = 0; run < count; ++run) {
        const Address sample = range.begin + (run * pages_in_run + Hash().add(run).value() % pages_in_run) * page;
        if (fetches) os::populate_for_reading({sample, sample + page});
        scratch_->pages[run] = sample;
    }
    return keep_strays(count) > 0;
}

Bytes Gatherer::gather(Range part) {
    if (!prepare()) return 0;
    auto& [pages, nodes, targets] = *scratch_;
    std::size_t count = 0;
    for (Address page = part.begin; page < part.end; page += os::page_size()) pages[count++] = page;
    count = keep_strays(count);
    if (count == 0) return 0;
    std::fill_n(nodes.begin(), count, 0);
    os::send_pages({pages.data(), count}, targets, nodes);
    return std::ranges::count(std::span(nodes).first(count), -EACCES) * os::page_size();
}

}  // namespace memplace::sources
