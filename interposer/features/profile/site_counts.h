// What a profile counts for one site. The caller serialises the calls for one site.
#pragma once

#include "interposer/features/profile/block_table.h"
#include "interposer/features/profile/inspector.h"
#include "interposer/features/profile/profile.h"

namespace memplace::record {

struct ObjectSite;

/// The site's blocks of one size bin.
class Series {
public:
    explicit Series(Stored<format::SeriesRecord> stored) : stored_(stored) {}

    const Stored<format::SeriesRecord>& stored() const { return stored_; }
    void count_birth(Profile& profile, float blocks, double bytes, Nanoseconds now);
    void count_death(Profile& profile, double bytes, Nanoseconds life, Nanoseconds now);

private:
    void note_activity(Profile& profile, bool is_birth, Nanoseconds now);

    Stored<format::SeriesRecord> stored_;
    double live_bytes_ = 0;
    Nanoseconds first_birth_ = 0;
    std::uint32_t stretches_ = 0;
    format::ActivityRecord* activity_ = nullptr;
    std::array<format::LifetimesRecord*, format::kLifeBins / format::LifetimesRecord::kBins> lifetimes_{};
};

class SiteCounts {
public:
    SiteCounts(Profile& profile, Stored<format::SiteRecord> site) : profile_(profile), site_(site) {}

    const Profile& profile() const { return profile_; }
    std::uint32_t site_number() const { return site_.number; }
    /// Another thread may be changing these three.
    double live_bytes() const { return std::atomic_ref(site_->live_bytes).load(std::memory_order_relaxed); }
    double peak_bytes() const { return std::atomic_ref(site_->peak_bytes).load(std::memory_order_relaxed); }
    bool has_freed() const { return std::atomic_ref(site_->frees).load(std::memory_order_relaxed) > 0; }
    /// Null if the file could not take it.
    const Series* series_of(const Block& block) const { return series_[format::size_bin(block.size)]; }

    SitePages& pages() { return pages_; }

    void count_birth(const Block& block);
    void count_death(const Block& block, Nanoseconds now);

    /// When a sample last showed its blocks in use, and not being filled. Only the access recorder uses it, under its
    /// own lock.
    Nanoseconds last_use = 0;
    ObjectSite* objects = nullptr;  ///< null for the heap

private:
    /// Call it before the live bytes change.
    void note_bytes_at_peak();

    Profile& profile_;
    Stored<format::SiteRecord> site_;
    format::AtPeakRecord* at_peak_ = nullptr;
    std::array<Series*, format::kSizeBins> series_{};
    SitePages pages_{.id = site_->id, .number = site_.number};
};

}  // namespace memplace::record
