#include "interposer/features/follow/sample_store.h"

#include <algorithm>

namespace memplace::follow {
namespace {

constexpr Nanoseconds kShortestMemory = kSecond;
constexpr Nanoseconds kLongestMemory = 60 * kSecond;
/// Threads that share a CPU take turns that may be this long.
constexpr Nanoseconds kLongestTurn = 150 * kMillisecond;

}  // namespace

bool SampleStore::is_parallel(Nanoseconds now) const {
    return parallel_at_ != 0 && now < parallel_at_ + kLongestMemory;
}

bool SampleStore::add(Sample& sample, Nanoseconds tick) {
    if (epoch_ == 0) epoch_ = sample.time;
    if (std::exchange(last_thread_, sample.thread) != sample.thread) others_time_ = last_time_;
    last_time_ = sample.time;
    // Where this thread's samples are far apart, so are the others'.
    const Nanoseconds gap = std::max<Nanoseconds>(tick, sample.weight);
    sample.is_serial = others_time_ == 0 || sample.time > others_time_ + std::max(kLongestTurn, 4 * gap);
    if (!sample.is_serial) parallel_at_ = sample.time;
    group_of_thread_[sample.thread] = sample.group;
    if (sample.is_serial && is_parallel(sample.time)) return false;
    if (!is_crowded()) fresh_[fresh_count_++] = sample;
    return true;
}

std::span<const Sample> SampleStore::update(Nanoseconds now) {
    const Nanoseconds memory = std::clamp((now - std::min(now, epoch_)) * 2 / 3, kShortestMemory, kLongestMemory);
    oldest_ = std::max({oldest_, epoch_, now - std::min(now, memory)});
    const auto is_outdated = [&](const Sample& sample) {
        return sample.time < oldest_ || sample.group != group_of_thread_[sample.thread] ||
               (sample.is_serial && is_parallel(now));
    };
    const auto prune = [&](std::span<Sample> samples) {
        return samples.size() - std::ranges::remove_if(samples, is_outdated).size();
    };
    std::size_t fresh = prune(fresh_.first(std::exchange(fresh_count_, 0)));
    std::size_t kept = prune(kept_.first(kept_count_));
    for (; kept + fresh > kCapacity; kept = prune(kept_.first(kept)))
        oldest_ += (now - std::min(now, oldest_)) / 4 + kMillisecond;

    std::ranges::sort(fresh_.first(fresh), {}, &Sample::address);
    kept_count_ = kept + fresh;
    for (std::size_t place = kept_count_; fresh > 0;)  // from the back, so that it needs no third array
        kept_[--place] =
            kept > 0 && kept_[kept - 1].address > fresh_[fresh - 1].address ? kept_[--kept] : fresh_[--fresh];
    return kept_.first(kept_count_);
}

}  // namespace memplace::follow
