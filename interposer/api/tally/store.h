// The bins that one rank holds: this batch's total, and the sum and the sum of squares of earlier batches.
//
// Closing a batch costs nothing. Each block of bins is *folded* (its total moved into the sums) later: when it is next
// scored or read, or when the server has nothing else to do. So senders never wait for a pass over the whole store,
// and no second copy of the totals is needed.
//
// Not thread-safe, except that add() may run at the same time on different blocks, and beside sums().
#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>
#include <vector>

#include "interposer/api/tally/cpu.h"

namespace memplace::tally {

struct Sums {
    double sum;
    double squares;
};

struct Estimate {
    double mean;
    double standard_error;
};

Estimate estimate(Sums sums, std::int64_t batches);

class Store {
public:
    static constexpr std::int64_t kBytesPerBin = sizeof(double) + sizeof(Sums);
    static constexpr std::int64_t kBlockBins = 256;

    explicit Store(std::int64_t bins);

    void add(std::int64_t slot, std::span<const double> scores);
    // Says that add() will soon be called on this range.
    void expect(std::int64_t slot, std::size_t count) const { prefetch<Intent::kWrite>({totals_ + slot, count}); }
    void close_batch();

    // Folds what closed batches left in a range.
    void fold(std::int64_t slot, std::int64_t count);
    // Folds for about a microsecond. False if nothing was left.
    bool fold_some();

    // Up to date where folded.
    std::span<Sums> sums(std::int64_t slot, std::int64_t count) {
        return {sums_ + slot, static_cast<std::size_t>(count)};
    }
    // The open batch's totals, for the caller to overwrite.
    std::span<double> claim_totals();
    void clear_sums();

private:
    static constexpr std::int64_t kEmpty = 0;

    bool fold_block(std::size_t block);

    std::int64_t bins_;
    std::unique_ptr<void, decltype(&std::free)> memory_;
    Sums* sums_;
    double* totals_;
    std::vector<std::int64_t> batch_of_block_;  // whose totals each block holds, or kEmpty
    std::int64_t batch_ = 1;
    std::size_t next_to_fold_;
};

}  // namespace memplace::tally
