// What the helper remembers of the objects that samples have met, and of their sites. For the helper thread alone.
#pragma once

#include <span>

#include "interposer/features/follow/layout.h"
#include "interposer/object/index.h"
#include "interposer/support/metadata.h"

namespace memplace::follow {

/// The samples that are kept of some objects, added up.
struct Tally {
    Bytes bytes = 0;
    std::uint32_t samples = 0;
    std::uint64_t groups = 0;  ///< a bit for each
    Meetings meetings;
};

/// The objects that one rule has taken from one site. Where sites are not told apart, those of about one size.
struct Cohort {
    std::uint64_t key;
    std::size_t rule;
    bool is_left;  ///< its pages stay where they are, as a supervisor has decided
    Tally tally;   ///< as of the latest survey
};

struct Track {
    object::Object object;
    Cohort* cohort;
    Nanoseconds born;  ///< earlier samples at its addresses were of another object
    Nanoseconds seen;
    std::uint32_t new_samples;  ///< since its layout was last worked out, like the next
    std::uint32_t new_remote_samples;
    float remote_share;    ///< of the samples that led to that
    bool is_shared;        ///< for the most part, by that layout
    bool is_copied;        ///< by replication, so that where the original lies does not matter
    Address resume_at;     ///< 0 unless moves are under way
    double lost_time;      ///< to remote pages, in nanoseconds, less the time that has gone into moving them
    double churn;          ///< how many times over it has lately been moved, or tried
    Nanoseconds churn_at;  ///< when that last faded
};

class Records {
public:
    static constexpr std::size_t kCohorts = 4096;
    static constexpr std::size_t kTracks = 65536;

    bool is_usable() const { return !tracks_.empty() && !cohorts_.empty() && !cohort_slots_.empty(); }

    /// Makes one if there is none, in place of one that has gone unseen for long. Null if there are too many sites.
    Track* track_of(const object::Object& object, Nanoseconds now);
    /// Null if there is none.
    Track* find(const object::Object& object);

    std::span<Cohort> cohorts() { return cohorts_.first(cohort_count_); }
    // These numbers let others keep records beside ours.
    std::size_t number_of(const Cohort& cohort) const { return static_cast<std::size_t>(&cohort - cohorts_.data()); }
    std::size_t number_of(const Track& track) const { return static_cast<std::size_t>(&track - tracks_.data()); }

private:
    std::span<Track> set_of(const object::Object& object);
    Cohort* cohort_of(const object::Object& object);

    std::span<Track> tracks_ = metadata::create_array<Track>(kTracks);
    std::span<Cohort> cohorts_ = metadata::create_array<Cohort>(kCohorts);
    std::span<Cohort*> cohort_slots_ = metadata::create_array<Cohort*>(2 * kCohorts);
    std::size_t cohort_count_ = 0;
};

}  // namespace memplace::follow
