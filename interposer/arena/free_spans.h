// Free spans of one state, binned by size for a good fit in constant time. The caller serialises its use.
#pragma once

#include <array>
#include <cstdint>

#include "interposer/arena/list.h"
#include "interposer/arena/span.h"

namespace memplace::arena {

class FreeSpans {
public:
    void insert(Span& span);
    void erase(Span& span);

    /// About the smallest that has `size` bytes, or null.
    Span* fit(Bytes size) const;

    /// The first that `wanted` accepts, from about the largest down, or null.
    template <typename Predicate>
    Span* find(const Predicate& wanted) const {
        for (unsigned bin = bins_in_use_; bin-- > 0;) {
            for (Span* span = bins_[bin].front(); span != nullptr; span = span->next) {
                if (wanted(*span)) return span;
            }
        }
        return nullptr;
    }

    /// One from `least` to `most` bytes that `wanted` accepts, or null. It gives up after some hundreds.
    template <typename Predicate>
    Span* find_sized(Bytes least, Bytes most, const Predicate& wanted) const {
        unsigned patience = 256;
        for (unsigned bin = bin_of(least); bin <= bin_of(most); ++bin) {
            for (Span* span = bins_[bin].front(); span != nullptr && patience > 0; span = span->next, --patience) {
                if (span->range.size() >= least && span->range.size() <= most && wanted(*span)) return span;
            }
        }
        return nullptr;
    }

    Bytes bytes() const { return bytes_; }

private:
    static constexpr unsigned kBins = 4 * 38;
    static unsigned bin_of(Bytes size);

    Bytes bytes_ = 0;
    unsigned bins_in_use_ = 0;  ///< all from here on are empty
    std::array<List<Span>, kBins> bins_;
};

}  // namespace memplace::arena
