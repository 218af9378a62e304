#include "interposer/summary/page_counter.h"

#include <algorithm>
#include <numeric>

#include "interposer/os/clock.h"
#include "interposer/os/memory.h"
#include "interposer/os/page_moves.h"
#include "interposer/os/proc.h"
#include "interposer/support/metadata.h"

namespace memplace::summary {
namespace {

Bytes bytes_in_use(const arena::Arena* arena) {
    return arena == nullptr ? Bytes{0} : arena->bytes_in_use();
}

}  // namespace

PageCounter::PageCounter(std::span<arena::Arena* const> arenas, bool counts_rest)
    : arenas_(arenas), counts_rest_(counts_rest), started_(os::coarse_now()) {
    clear();
}

Bytes PageCounter::moved_by_budget(std::size_t rule) const {
    const arena::Quota* quota =
        rule == arenas_.size() || arenas_[rule] == nullptr ? nullptr : arenas_[rule]->backing().quota();
    return quota == nullptr ? Bytes{0} : quota->moved(rule);
}

bool PageCounter::is_due(std::size_t rule) const {
    if (counts_.empty()) return false;
    const Bytes in_use = arenas_[rule]->bytes_in_use();
    const Bytes shown = counts_[rule].peak_total.load(std::memory_order_relaxed);
    const Bytes counted = counts_[rule].most_in_use.load(std::memory_order_relaxed);
    const bool has_moved = moved_by_budget(rule) - counts_[rule].moved.load(std::memory_order_relaxed) > shown / 64;
    if (has_moved && shown > 0 && in_use >= shown - shown / 8) return true;
    return in_use > shown + shown / 64 && (in_use > counted + counted / 4 || is_affordable());
}

bool PageCounter::is_affordable() const {
    return spent_.load(std::memory_order_relaxed) <= 20 * kMillisecond + (os::coarse_now() - started_) / 50;
}

void PageCounter::note_release() {
    for (std::size_t rule = 0; rule < arenas_.size() && !counts_.empty(); ++rule)
        counts_[rule].most_in_use = std::max(counts_[rule].most_in_use.load(), bytes_in_use(arenas_[rule]));
}

/// Static data and mappings are counted by their own addresses, since the kernel may have them in one mapping with
/// their neighbours.
std::optional<PageCount> PageCounter::count_adopted() {
    if (std::ranges::none_of(arenas_,
                             [](const arena::Arena* arena) { return arena != nullptr && arena->has_adopted_any(); }))
        return PageCount::kExact;
    Count* current = nullptr;
    Bytes size = 0;
    const auto for_each_placed = [&](const auto& visit) {
        size = 0;
        object::Index::of_process()->for_each_beyond_heap([&](const object::Object& object) {
            if (object.place == nullptr || object.rule.value_or(arenas_.size()) >= arenas_.size()) return;
            current = &counts_[*object.rule];
            size += object.range.size();
            visit(object.range);
        });
    };
    const auto locate = [](std::span<const Address> pages, std::span<int> nodes) {
        return os::locate_pages(pages, nodes) == 0;
    };
    if (!sample_pages(os::page_size(), for_each_placed, locate,
                      [&](Address, Node node, Bytes bytes) { current->now[node] += bytes; }))
        return std::nullopt;
    return size / os::page_size() <= kPagesSampledBySize ? PageCount::kExact : PageCount::kSampled;
}

PageCount PageCounter::count_all() {
    const std::optional<PageCount> of_adopted = count_adopted();
    Count& rest = counts_.back();
    BytesByNode beside_heaps{};
    for (std::size_t rule = 0; rule < arenas_.size() && counts_rest_; ++rule)
        std::ranges::transform(beside_heaps, counts_[rule].now, beside_heaps.begin(), std::plus());

    std::size_t last = 0;  // a rule's mappings mostly follow each other
    const auto count_of = [&](Address mapping) -> Count* {
        for (std::size_t tried = 0; tried < arenas_.size(); ++tried, last = (last + 1) % arenas_.size()) {
            if (arenas_[last] == nullptr || !arenas_[last]->holds(mapping)) continue;
            if (of_adopted && arenas_[last]->has_adopted(mapping)) break;
            return &counts_[last];
        }
        return counts_rest_ ? &rest : nullptr;
    };
    const auto choose = [&](Address mapping, bool& is_chosen) { is_chosen = count_of(mapping) != nullptr; };
    const PageCount answered = os::for_each_resident(choose, [&](Address mapping, Node node, Bytes bytes) {
        if (Count* count = count_of(mapping)) count->now[node] += bytes;
    });
    for (Node node = 0; node < kMaxNodes; ++node) rest.now[node] -= std::min(rest.now[node], beside_heaps[node]);
    return std::max(answered, of_adopted.value_or(PageCount::kExact));
}

PageCount PageCounter::take(Callback<std::size_t, const BytesByNode&, const BytesByNode&> on_peak) {
    const Nanoseconds start = os::now();
    const auto is_in_use = [](const arena::Arena* arena) { return bytes_in_use(arena) > 0; };
    if (counts_.empty() || (!counts_rest_ && std::ranges::none_of(arenas_, is_in_use))) return PageCount::kExact;
    const PageCount answered = count_all();
    for (std::size_t rule = 0; rule < counts_.size(); ++rule) {
        Count& count = counts_[rule];
        const Bytes moved = moved_by_budget(rule);
        const bool follows =
            rule < arenas_.size() && arenas_[rule] != nullptr && arenas_[rule]->backing().placement().follows;
        const bool is_stale = count.moved.exchange(moved) != moved || follows;
        const Bytes slack = is_stale ? count.peak_total / 8 : 0;
        const Bytes total = std::accumulate(count.now.begin(), count.now.end(), Bytes{0});
        if (total == 0) continue;
        if (total + slack >= count.peak_total && count.now != count.peak) {
            on_peak(rule, count.peak, count.now);
            count.peak = count.now;
            count.peak_total = total;
        }
        count.now = {};
    }
    spent_ += os::now() - start;
    return answered;
}

void PageCounter::clear() {
    if (!arenas_.empty() || counts_rest_) counts_ = metadata::create_array<Count>(arenas_.size() + 1);
}

}  // namespace memplace::summary
