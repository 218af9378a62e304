#include "interposer/summary/page_counter.h"

#include <algorithm>

#include "interposer/os/clock.h"
#include "interposer/os/proc.h"
#include "interposer/support/metadata.h"

namespace memplace::summary {
namespace {

Bytes bytes_in_use(const arena::Arena* arena) {
    return arena == nullptr ? Bytes{0} : arena->bytes_in_use();
}

}  // namespace

PageCounter::PageCounter(std::span<arena::Arena* const> arenas)
    : arenas_(arenas), counts_(metadata::create_array<Count>(arenas.size())), started_(os::coarse_now()) {}

Bytes PageCounter::moved_by_budget(std::size_t rule) const {
    const arena::Quota* quota = arenas_[rule] == nullptr ? nullptr : arenas_[rule]->backing().quota();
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
    for (std::size_t rule = 0; rule < counts_.size(); ++rule)
        counts_[rule].most_in_use = std::max(counts_[rule].most_in_use.load(), bytes_in_use(arenas_[rule]));
}

PageCount PageCounter::take(Callback<std::size_t, const BytesByNode&, const BytesByNode&> on_peak) {
    const Nanoseconds start = os::now();
    if (std::ranges::none_of(arenas_.first(counts_.size()),
                             [](const arena::Arena* arena) { return bytes_in_use(arena) > 0; }))
        return PageCount::kExact;

    std::size_t last = 0;  // a rule's mappings mostly follow each other
    const auto count_of = [&](Address mapping) -> Count* {
        for (std::size_t tried = 0; tried < counts_.size(); ++tried, last = (last + 1) % counts_.size()) {
            if (arenas_[last] != nullptr && arenas_[last]->holds(mapping)) return &counts_[last];
        }
        return nullptr;
    };
    const auto choose = [&](Address mapping, bool& is_chosen) { is_chosen = count_of(mapping) != nullptr; };
    const PageCount answered = os::for_each_resident(choose, [&](Address mapping, Node node, Bytes bytes) {
        if (Count* count = count_of(mapping)) {
            count->now[node] += bytes;
            count->total += bytes;
        }
    });
    for (std::size_t rule = 0; rule < counts_.size(); ++rule) {
        Count& count = counts_[rule];
        const Bytes moved = moved_by_budget(rule);
        const Bytes slack = count.moved.exchange(moved) != moved ? count.peak_total / 8 : 0;  // the old count is stale
        if (count.total == 0) continue;
        if (count.total + slack >= count.peak_total && count.now != count.peak) {
            on_peak(rule, count.peak, count.now);
            count.peak = count.now;
            count.peak_total = count.total;
        }
        count.now = {};
        count.total = 0;
    }
    spent_ += os::now() - start;
    return answered;
}

void PageCounter::clear() {
    counts_ = metadata::create_array<Count>(arenas_.size());
}

}  // namespace memplace::summary
