// Asks the kernel where each rule's pages are, and keeps the answer from nearest the rule's peak.
// The caller serialises `take`, and gives it a roomy stack; `is_due` may be called by any thread.
#pragma once

#include <atomic>
#include <span>

#include "interposer/arena/arena.h"
#include "interposer/base/callback.h"
#include "interposer/job/ledger.h"
#include "policy/base/page_sample.h"

namespace memplace::summary {

using job::BytesByNode;

class PageCounter {
public:
    /// By rule; entries may be null. The rest, which is all that no rule places, counts as one more rule.
    PageCounter(std::span<arena::Arena* const> arenas, bool counts_rest);

    /// Whether a rule that is about to free pages could show more now than it has shown before, at a fair price.
    bool is_due(std::size_t rule) const;
    /// Whether all counts so far have taken under 2% of the run's time.
    bool is_affordable() const;

    /// Before the count that `is_due` asked for. Other counts may come while blocks are half touched, and must not
    /// stand in for that one.
    void note_release();

    /// Calls `on_peak` with the old and the new counts of each rule that is at its most so far.
    PageCount take(Callback<std::size_t, const BytesByNode&, const BytesByNode&> on_peak);

    /// Starts again from nothing.
    void clear();

private:
    struct Count {
        std::atomic<Bytes> peak_total;
        std::atomic<Bytes> most_in_use;  ///< by our own count, at any count before a release
        std::atomic<Bytes> moved;        ///< by the budget, at the last count
        BytesByNode now;
        BytesByNode peak;
    };

    /// Nothing if the kernel will not say.
    std::optional<PageCount> count_adopted();
    PageCount count_all();
    Bytes moved_by_budget(std::size_t rule) const;

    std::span<arena::Arena* const> arenas_;
    bool counts_rest_;
    std::span<Count> counts_;
    Nanoseconds started_;
    std::atomic<Nanoseconds> spent_{0};
};

}  // namespace memplace::summary
