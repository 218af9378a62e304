#include "interposer/features/profile/site_counts.h"

#include "interposer/observe/pace/pace.h"

namespace memplace::record {
namespace {

/// Whole, so that adding and taking it away again leaves no remainder.
std::int64_t weighted_size(const Block& block) {
    return static_cast<std::int64_t>(static_cast<double>(block.size) * double{block.weight});
}

/// How long a stretch of activity lasts: a part of the series' age. A series that acts once in an iteration thus shows
/// its first 512 apart, and a busy one, or a profile with thousands of them, soon makes do with coarser stretches.
Nanoseconds stretch_at(Nanoseconds age, std::uint32_t of_series, std::uint32_t of_profile) {
    constexpr Nanoseconds kShortest = 20'000;
    const std::uint32_t halvings = std::min((of_series < 1536 ? 0 : 4) + of_profile / 24'576, 9U);
    return std::max<Nanoseconds>(kShortest, age >> (9 - halvings));
}

}  // namespace

void Series::note_activity(Profile& profile, bool is_birth, Nanoseconds now) {
    // Among very many series, as in deep recursion, the slight ones go without a course in time.
    constexpr std::uint32_t kManySeries = 32'768;
    const bool is_slight = stored_->bytes < 64 * kKiB && profile.count_of(format::Kind::kSeries) > kManySeries;
    if (activity_ == nullptr) first_birth_ = now;
    const Nanoseconds stretch = stretch_at(now - first_birth_, stretches_, profile.count_of(format::Kind::kActivity));
    const bool is_over =
        activity_ == nullptr || now - activity_->begin >= stretch || (is_birth && activity_->allocations == 0);
    if (is_over && !is_slight) {
        const auto added = profile.add(format::ActivityRecord{.series = stored_.number,
                                                              .begin = now,
                                                              .last_birth = now,
                                                              .allocations_before = profile.allocations(),
                                                              .frees_before = profile.frees()});
        if (added) activity_ = added.record;
        ++stretches_;
    }
    if (activity_ == nullptr) return;
    activity_->live_bytes = static_cast<float>(live_bytes_);
    activity_->peak_bytes = std::max(activity_->peak_bytes, activity_->live_bytes);
}

void Series::count_birth(Profile& profile, float blocks, double bytes, Nanoseconds now) {
    stored_->allocations += double{blocks};
    stored_->bytes += bytes;
    live_bytes_ += bytes;
    note_activity(profile, true, now);
    if (activity_ == nullptr) return;
    activity_->allocations += double{blocks};
    activity_->last_birth = now;
    if (blocks != 1) activity_->is_sampled = 1;
}

void Series::count_death(Profile& profile, double bytes, Nanoseconds life, Nanoseconds now) {
    live_bytes_ -= bytes;
    note_activity(profile, false, now);
    if (profile.started() + now - life >= pace::iteration_began()) stored_->bytes_within_iteration += bytes;

    constexpr std::uint32_t kBins = format::LifetimesRecord::kBins;
    const std::uint32_t bin = std::min(format::life_bin(life), format::kLifeBins - 1);
    format::LifetimesRecord*& lifetimes = lifetimes_[bin / kBins];
    if (lifetimes == nullptr)
        lifetimes =
            profile.add(format::LifetimesRecord{.series = stored_.number, .first_bin = bin - bin % kBins}).record;
    if (lifetimes != nullptr) lifetimes->bytes[bin % kBins] += bytes;
}

void SiteCounts::note_bytes_at_peak() {
    if (at_peak_ == nullptr) at_peak_ = profile_.add(format::AtPeakRecord{.site = site_.number}).record;
    const double heap_peak = profile_.peak_bytes();
    if (at_peak_ == nullptr || at_peak_->heap_peak == heap_peak) return;
    at_peak_->live_bytes = site_->live_bytes;
    at_peak_->heap_peak = heap_peak;
}

void SiteCounts::count_birth(const Block& block) {
    note_bytes_at_peak();
    const std::int64_t whole_bytes = weighted_size(block);
    const auto bytes = static_cast<double>(whole_bytes);
    const Nanoseconds now = block.born - profile_.started();
    ++site_->samples;
    site_->allocations += double{block.weight};
    site_->bytes += bytes;
    site_->live_bytes += bytes;
    site_->peak_bytes = std::max(site_->peak_bytes, site_->live_bytes);
    site_->smallest = std::min(site_->smallest, block.size);
    site_->largest = std::max(site_->largest, block.size);

    const std::uint32_t bin = format::size_bin(block.size);
    if (series_[bin] == nullptr) {
        if (const auto added = profile_.add(format::SeriesRecord{.site = site_.number, .bin = bin}))
            series_[bin] = metadata::create<Series>(added);
    }
    if (series_[bin] != nullptr) series_[bin]->count_birth(profile_, block.weight, bytes, now);
    if (block.is_heap) profile_.count_birth(block.weight, whole_bytes, now);
}

void SiteCounts::count_death(const Block& block, Nanoseconds now) {
    note_bytes_at_peak();
    const std::int64_t whole_bytes = weighted_size(block);
    const auto bytes = static_cast<double>(whole_bytes);
    const Nanoseconds life = now - block.born;
    site_->frees += double{block.weight};
    site_->live_bytes -= bytes;
    site_->total_life += static_cast<double>(life) * double{block.weight};
    if (Series* series = series_[format::size_bin(block.size)])
        series->count_death(profile_, bytes, life, now - profile_.started());
    if (block.is_heap) profile_.count_death(block.weight, whole_bytes, now - profile_.started());
}

}  // namespace memplace::record
