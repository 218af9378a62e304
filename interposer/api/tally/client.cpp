#include "interposer/api/tally/client.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cinttypes>
#include <cmath>
#include <mutex>
#include <span>
#include <vector>

#include "interposer/api/tally/archive.h"
#include "interposer/api/tally/cpu.h"
#include "interposer/api/tally/error.h"
#include "interposer/api/tally/file.h"

namespace memplace::tally {
namespace {

// In the order of Client::Call.
constexpr std::array kCallNames = {"memplace_tally_end_batch", "memplace_tally_write", "memplace_tally_checkpoint",
                                   "memplace_tally_resume", "memplace_tally_destroy"};

// Without a branch, so that it vectorises: adding one to an exponent of all ones carries into the sign bit.
MEMPLACE_WIDE_VECTORS bool all_finite(std::span<const double> scores) {
    constexpr std::uint64_t kExponentUnit = std::uint64_t{1} << 52;
    constexpr std::uint64_t kExponent = 0x7ff * kExponentUnit;
    std::uint64_t carries = 0;
#pragma GCC unroll 4
    for (const double score : scores) carries |= (std::bit_cast<std::uint64_t>(score) & kExponent) + kExponentUnit;
    return carries >> 63 == 0;
}

void require_finite(std::int64_t first, std::span<const double> scores) {
    if (all_finite(scores)) return;
    const auto bad = std::ranges::find_if_not(scores, [](double score) { return std::isfinite(score); });
    fail(Status::kNotFinite, "the score for bin %" PRId64 " is %s", first + (bad - scores.begin()),
         std::isnan(*bad) ? "NaN" : "infinite");
}

}  // namespace

Client::Client(const Group& compute, std::int64_t bin_count, std::unique_ptr<Bins> bins)
    : compute_(compute),
      bin_count_(bin_count),
      bins_(std::move(bins)),
      lock_(bins_->concurrency()),
      has_one_caller_(!allows_several_threads()) {}

void Client::begin_batch() {
    const std::scoped_lock lock(lock_);
    if (in_batch_) fail(Status::kOutOfOrder, "a batch is already open: call memplace_tally_end_batch first");
    in_batch_ = true;
}

void Client::score(std::int64_t first, std::int64_t count, const double* scores) {
    require_range(first, count);
    if (scores == nullptr && count > 0) fail(Status::kBadArgument, "the array of scores is NULL");
    const std::span event(scores, static_cast<std::size_t>(count));
    require_finite(first, event);
    // Taking a lock waits for the last event's stores, which is much of the cost of an event.
    const auto lock = has_one_caller_ ? std::unique_lock<LightLock>() : std::unique_lock(lock_.stripe());
    if (!in_batch_) fail(Status::kOutOfOrder, "no batch is open for this score: call memplace_tally_begin_batch first");
    bins_->add(batches_, first, event);
}

void Client::read(std::int64_t first, std::int64_t count, double* mean, double* standard_error) {
    require_range(first, count);
    const std::scoped_lock lock(lock_.stripe());
    require_results();
    std::vector<Sums> part;
    for (std::int64_t done = 0; done < count;) {
        part.resize(static_cast<std::size_t>(std::min(count - done, Partition::kLongestStripe)));
        bins_->read(batches_, first + done, part);
        for (const Sums& sums : part) {
            const Estimate bin = estimate(sums, batches_);
            if (mean != nullptr) mean[done] = bin.mean;
            if (standard_error != nullptr) standard_error[done] = bin.standard_error;
            ++done;
        }
    }
}

std::int64_t Client::batches() const {
    const std::scoped_lock lock(lock_.stripe());
    return batches_;
}

void Client::end_batch() {
    const std::scoped_lock lock(lock_);
    meet(Call::kEndBatch);
    compute_.together([&] {
        if (in_batch_) return;
        fail(Status::kOutOfOrder, "compute rank %d has no batch to end: call memplace_tally_begin_batch first",
             compute_.rank());
    });
    bins_->end_batch();
    in_batch_ = false;
    ++batches_;
}

void Client::write(const char* path) {
    const std::scoped_lock lock(lock_);
    const std::string file = meet_over_file(Call::kWrite, path);
    require_results();
    Archive(compute_, *bins_, bin_count_).write_results(file, batches_);
}

void Client::checkpoint(const char* path) {
    const std::scoped_lock lock(lock_);
    const std::string file = meet_over_file(Call::kCheckpoint, path);
    Archive(compute_, *bins_, bin_count_).write_checkpoint(file, batches_);
}

void Client::resume(const char* path) {
    const std::scoped_lock lock(lock_);
    const std::string file = meet_over_file(Call::kResume, path);
    if (batches_ > 0) fail(Status::kOutOfOrder, "resuming would discard this tally's batches: resume before the first");
    batches_ = Archive(compute_, *bins_, bin_count_).load_checkpoint(file);
}

void Client::close() {
    const std::scoped_lock lock(lock_);
    // This rank has no later call in which to meet the others, so it stays until they come; their other calls fail.
    while (!mismatch(Call::kDestroy).empty()) continue;
    bins_->close();
    compute_.together([&] {
        if (!in_batch_) return;
        fail(Status::kOutOfOrder, "compute rank %d never ended its last batch, whose scores are lost", compute_.rank());
    });
}

// Every collective call starts here, so ranks that make different calls find out instead of waiting for ever.
// Empty if all make the same call.
std::string Client::mismatch(Call call) const {
    const std::int64_t ranks = compute_.size();
    const auto [least, most] = compute_.extremes(static_cast<int>(call) * ranks + compute_.rank());
    if (least / ranks == most / ranks) return {};
    const auto describe = [&](std::int64_t code) {
        return "compute rank " + std::to_string(code % ranks) + " called " +
               kCallNames[static_cast<std::size_t>(code / ranks)];
    };
    return describe(least) + " while " + describe(most);
}

void Client::meet(Call call) const {
    if (const std::string problem = mismatch(call); !problem.empty()) throw Error(Status::kOutOfOrder, problem);
}

// Returns the path as compute rank 0 sees it.
std::string Client::meet_over_file(Call call, const char* path) const {
    meet(call);
    const std::string own = path != nullptr ? path : "";
    std::string shared = own;
    compute_.broadcast(shared, 0);
    compute_.together([&] {
        if (in_batch_) {
            fail(Status::kOutOfOrder, "compute rank %d called %s during a batch: call memplace_tally_end_batch first",
                 compute_.rank(), kCallNames[static_cast<std::size_t>(call)]);
        }
        if (own.empty()) fail(Status::kBadArgument, "the path is empty");
        if (own != shared) {
            fail(Status::kBadArgument, "all ranks share one file, but compute rank 0 names %s and compute rank %d %s",
                 shared.c_str(), compute_.rank(), path);
        }
        if (compute_.rank() == 0) shared = absolute_path(own);
    });
    compute_.broadcast(shared, 0);
    return shared;
}

void Client::require_range(std::int64_t first, std::int64_t count) const {
    if (count < 0) fail(Status::kBadArgument, "the count of bins is negative: %" PRId64, count);
    if (first >= 0 && first <= bin_count_ - count) return;
    fail(Status::kOutOfRange, "bin %" PRId64 " is out of range: the tally has bins 0 to %" PRId64,
         first < 0 ? first : std::max(first, bin_count_), bin_count_ - 1);
}

void Client::require_results() const {
    if (batches_ == 0) fail(Status::kOutOfOrder, "there are no results yet: no batch has ended");
}

}  // namespace memplace::tally
