#include "interposer/arena/free_spans.h"

#include <algorithm>
#include <bit>

#include "interposer/arena/page_map.h"

namespace memplace::arena {

/// Four bins to each doubling.
unsigned FreeSpans::bin_of(Bytes size) {
    const Bytes pages = size / PageMap::kPage;
    const auto shift = static_cast<unsigned>(std::bit_width(pages | 4)) - 3;
    return 4 * shift + static_cast<unsigned>(pages >> shift);
}

void FreeSpans::insert(Span& span) {
    const unsigned bin = bin_of(span.range.size());
    bins_[bin].push(span);
    bins_in_use_ = std::max(bins_in_use_, bin + 1);
    bytes_ += span.range.size();
}

void FreeSpans::erase(Span& span) {
    bins_[bin_of(span.range.size())].erase(span);
    while (bins_in_use_ > 0 && bins_[bins_in_use_ - 1].front() == nullptr) --bins_in_use_;
    bytes_ -= span.range.size();
}

Span* FreeSpans::fit(Bytes size) const {
    constexpr unsigned kMostCompared = 16;
    for (unsigned bin = bin_of(size); bin < bins_in_use_; ++bin) {
        Span* best = nullptr;
        Span* span = bins_[bin].front();
        for (unsigned compared = 0; span != nullptr && compared < kMostCompared; span = span->next, ++compared) {
            if (span->range.size() >= size && (best == nullptr || span->range.size() < best->range.size())) best = span;
        }
        if (best != nullptr) return best;
    }
    return nullptr;
}

}  // namespace memplace::arena
