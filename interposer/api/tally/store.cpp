#include "interposer/api/tally/store.h"

#include <algorithm>
#include <cinttypes>
#include <cmath>
#include <cstring>
#include <limits>

#include "interposer/api/tally/error.h"
#include "policy/model/tally.h"

// Policies name this function, so it keeps its name and a frame of its own. It touches every page: memory that the
// host cannot deliver should fail now, not hours into the run.
extern "C" [[gnu::visibility("default"), gnu::noinline]] void* memplace_tally_allocate_bins(std::size_t bytes) {
    constexpr std::size_t kCacheLine = 64;
    void* memory = nullptr;
    if (posix_memalign(&memory, kCacheLine, std::max(bytes, kCacheLine)) != 0) return nullptr;
    return std::memset(memory, 0, bytes);
}

namespace memplace::tally {
namespace {

MEMPLACE_WIDE_VECTORS void add_up(double* __restrict totals, const double* scores, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) totals[i] += scores[i];
}

}  // namespace

static_assert(Store::kBytesPerBin == model::kBytesPerTallyBin);

Estimate estimate(Sums sums, std::int64_t batches) {
    const auto n = static_cast<double>(batches);
    const double mean = sums.sum / n;
    if (batches < 2) return {mean, std::numeric_limits<double>::quiet_NaN()};
    if (std::isinf(sums.squares)) return {mean, sums.squares};
    // Rounding can take the variance of equal samples just below zero.
    return {mean, std::sqrt(std::max(sums.squares / n - mean * mean, 0.0) / (n - 1))};
}

Store::Store(std::int64_t bins)
    : bins_(bins), memory_(memplace_tally_allocate_bins(static_cast<std::size_t>(bins * kBytesPerBin)), &std::free) {
    if (!memory_) {
        fail(Status::kTooLarge,
             "the tally is too large: this rank cannot allocate %" PRId64 " bytes for its %" PRId64
             " bins; use more servers, or raise its memory limit",
             bins * kBytesPerBin, bins);
    }
    sums_ = static_cast<Sums*>(memory_.get());
    totals_ = reinterpret_cast<double*>(sums_ + bins);
    batch_of_block_.resize(static_cast<std::size_t>((bins + kBlockBins - 1) / kBlockBins), kEmpty);
    next_to_fold_ = batch_of_block_.size();
}

void Store::add(std::int64_t slot, std::span<const double> scores) {
    const auto last = static_cast<std::size_t>((slot + std::ssize(scores) - 1) / kBlockBins);
    for (auto block = static_cast<std::size_t>(slot / kBlockBins); block <= last; ++block) {
        if (batch_of_block_[block] == batch_) continue;
        fold_block(block);
        batch_of_block_[block] = batch_;
    }
    add_up(totals_ + slot, scores.data(), scores.size());
}

void Store::close_batch() {
    ++batch_;
    next_to_fold_ = 0;
}

void Store::fold(std::int64_t slot, std::int64_t count) {
    for (std::int64_t block = slot / kBlockBins; block * kBlockBins < slot + count; ++block) {
        fold_block(static_cast<std::size_t>(block));
    }
}

bool Store::fold_some() {
    constexpr int kEffort = 1024;  // in bins folded, or blocks skipped
    if (next_to_fold_ == batch_of_block_.size()) return false;
    for (std::int64_t effort = 0; effort < kEffort && next_to_fold_ < batch_of_block_.size(); ++next_to_fold_) {
        effort += fold_block(next_to_fold_) ? kBlockBins : 1;
    }
    return true;
}

std::span<double> Store::claim_totals() {
    fold(0, bins_);
    std::ranges::fill(batch_of_block_, batch_);
    return {totals_, static_cast<std::size_t>(bins_)};
}

void Store::clear_sums() {
    std::fill_n(sums_, bins_, Sums{});
}

bool Store::fold_block(std::size_t block) {
    if (batch_of_block_[block] == kEmpty || batch_of_block_[block] == batch_) return false;
    const std::int64_t first = static_cast<std::int64_t>(block) * kBlockBins;
    const std::int64_t end = std::min(first + kBlockBins, bins_);
    for (std::int64_t slot = first; slot < end; ++slot) {
        const double total = totals_[slot];
        totals_[slot] = 0;
        sums_[slot].sum += total;
        sums_[slot].squares += total * total;
    }
    batch_of_block_[block] = kEmpty;
    return true;
}

}  // namespace memplace::tally
