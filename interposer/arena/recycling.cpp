#include "interposer/arena/recycling.h"

#include <algorithm>

namespace memplace::arena {
namespace {

/// A site that takes longer than this to come back would gain little from its old pages.
constexpr Nanoseconds kLongestPause = kSecond;
/// Huge pages hide which threads touch a block first, so one block in so many gets small ones to show it.
constexpr unsigned kBlocksBetweenChecks = 8;
constexpr unsigned kLargestPenalty = 63;

bool is_largest(const Use& use) {
    return use.requested >= kLargestMmapThreshold;
}

}  // namespace

Recycling::Recycling(const plan::Placement& placement, Bytes smallest_laid_out, bool keeps_pages)
    : placement_(placement), smallest_untouched_(smallest_laid_out), keeps_pages_(keeps_pages) {
    if (placement.by_first_touch && !placement.pool && !keeps_pages) smallest_untouched_ = kSmallestFirstTouched;
}

Recycling::Site& Recycling::find(SiteKey key, Nanoseconds now) {
    auto& set = sites_[key % sites_.size()];
    auto* site = std::ranges::find(set, key, &Site::key);
    if (site == set.end()) site = std::ranges::min_element(set, {}, &Site::seen_at);
    if (site->key != key || key == kNoSite) *site = {.key = key};
    site->seen_at = now;
    return *site;
}

bool Recycling::needs_untouched_pages(Bytes requested) const {
    return requested > 0 && requested >= smallest_untouched_;
}

bool Recycling::is_first_touched(Bytes requested) const {
    return placement_.by_first_touch && requested >= kSmallestFirstTouched;
}

bool Recycling::would_be_mapped(Bytes requested) const {
    return placement_.zero && !process_settings.keeps_all &&
           requested >= (keeps_pages_ ? kLargestMmapThreshold : threshold_.load(std::memory_order_relaxed));
}

bool Recycling::takes_any_pages(Bytes requested) const {
    return !would_be_mapped(requested) && !needs_untouched_pages(requested) && !is_first_touched(requested);
}

bool Recycling::wants_evidence(const Use& use) const {
    if (!placement_.pool || keeps_pages_ || use.site == kNoSite || use.requested < kFirstMmapThreshold) return false;
    return !use.is_recycled || (is_largest(use) && placement_.zero);  // otherwise the pages tell of earlier blocks
}

Recycling::Grant Recycling::on_take(const Use& use, Bytes idle, Bytes room, Nanoseconds now) {
    const bool is_mapped = would_be_mapped(use.requested);
    Site& site = find(use.site, now);
    site.recurs = site.has_freed && now - site.freed_at < kLongestPause;
    if (process_settings.keeps_all || keeps_pages_) return {Source::kIdle, is_mapped};
    if (is_largest(use) && is_mapped) return grant_largest(use, room, site);
    if (is_mapped || needs_untouched_pages(use.requested)) return {Source::kFresh, is_mapped};
    if (use.requested < kFirstMmapThreshold) return {Source::kIdle};
    if (is_first_touched(use.requested) && placement_.pool && (site.is_spread || !site.has_freed))
        return {site.is_spread ? Source::kReserved : Source::kFresh};
    // Beyond what glibc would hold, used pages might lie idle inside a sparse block, and clearing them might not pay.
    const bool would_waste = !site.has_freed || (use.is_zeroed && site.is_sparse);
    return {idle > allowance() && would_waste && placement_.zero ? Source::kFresh : Source::kIdle};
}

Recycling::Grant Recycling::grant_largest(const Use& use, Bytes room, Site& site) const {
    bool is_trusted = std::min(site.dense_bytes, room) >= use.requested - use.requested / 8;
    site.dense_bytes -= std::min(site.dense_bytes, use.requested);
    if (is_trusted && placement_.by_first_touch)
        is_trusted = !site.shuns_huge_pages && ++site.trusted_blocks % kBlocksBetweenChecks != 0;
    const bool recycles = is_trusted && !placement_.by_first_touch && !needs_untouched_pages(use.requested);
    return {recycles ? Source::kIdle : Source::kFresh, true, is_trusted};
}

Recycling::Fate Recycling::on_free(const Use& use, Bytes size, std::optional<Evidence> evidence, Bytes idle,
                                   Nanoseconds now) {
    if (process_settings.keeps_all) return Fate::kIdle;
    Site& site = find(use.site, now);
    site.has_freed = true;
    site.freed_at = now;
    if (evidence) {
        site.is_sparse = !evidence->is_dense;
        site.is_spread = evidence->is_spread;
        if (!use.has_huge_faults) site.shuns_huge_pages = !evidence->suits_huge_pages;
    }
    bool is_worth_keeping = placement_.pool && !site.is_sparse && (site.recurs || !placement_.zero || keeps_pages_);
    if (use.is_mapped && !keeps_pages_) {
        if (!is_largest(use)) threshold_ = std::max(threshold_.load(), std::min(size, kLargestMmapThreshold));
        is_worth_keeping &= is_largest(use) && evidence && learn_from_largest(use, size, site);
        if (!is_worth_keeping) return Fate::kRelease;
    }
    if (needs_untouched_pages(use.requested)) return Fate::kRelease;
    earned_ = std::min(earned_, idle) + (is_worth_keeping ? size : Bytes{0});
    return (evidence ? evidence->is_spread : use.is_spread) ? Fate::kReserve : Fate::kIdle;
}

/// Returns whether the site's next block may have these pages.
bool Recycling::learn_from_largest(const Use& use, Bytes size, Site& site) const {
    if (site.is_sparse) {
        if (use.is_recycled || use.has_huge_faults)
            site.penalty = static_cast<std::uint8_t>(std::min(2U * site.penalty + 1, kLargestPenalty));
        site.distrust = site.penalty;
        site.dense_bytes = 0;
        return false;
    }
    if (site.distrust > 0) {
        --site.distrust;
        return false;
    }
    site.dense_bytes += size;
    return !placement_.by_first_touch;
}

}  // namespace memplace::arena
