// Works out from an object's samples which group of CPUs uses which part of it. Pure logic.
//
// Samples are far fewer than pages, so neighbours predict the pages between them. Where the parts are too small for
// that, they often repeat, as in a cyclic partition: the samples are then folded into one period, where they are dense.
#pragma once

#include <optional>
#include <span>

#include "interposer/features/follow/sample.h"

namespace memplace::follow {

/// What the samples of an object, or of all objects of a site, say about sharing.
struct Meetings {
    /// Counts the neighbours among samples that are sorted by address.
    static Meetings among(std::span<const Sample> samples);
    Meetings& operator+=(const Meetings& other);

    /// Whether several groups use the same pages.
    bool show_sharing() const { return contested_pages >= 4 && 4 * across_groups_on_page >= on_page; }
    bool show_one_user_each() const { return neighbours >= 16 && 8 * across_groups <= neighbours; }

    std::uint32_t neighbours = 0;
    std::uint32_t across_groups = 0;
    std::uint32_t on_page = 0;  ///< neighbours on the same page
    std::uint32_t across_groups_on_page = 0;
    std::uint32_t contested_pages = 0;
};

/// In place of a group.
inline constexpr Group kSeveralGroups = plan::kMostGroups;
inline constexpr Group kUnknownGroup = kSeveralGroups + 1;

class Layout {
public:
    struct Part {
        Range range;
        Group user;
    };
    /// Room to work in, for as many samples as an object can have. Each span has that length.
    struct Scratch {
        std::span<Sample> folded;
        std::span<std::uint64_t> switches;
        std::span<Group> states;
        std::span<Part> parts;
    };

    /// `samples` lie in the object, sorted by address. `of_site` covers the objects that are like it. The layout lasts
    /// until the scratch is used again.
    static Layout of(Range object, std::span<const Sample> samples, const Meetings& of_site, const Scratch& scratch);

    /// Pages between samples of different groups have no user at first, so that none that lies well is taken away. This
    /// divides them halfway, if that would leave less of the object remote than is now.
    void guess_boundaries(double remote_share);

    /// A group, kSeveralGroups or kUnknownGroup.
    Group user_of(Address address) const;
    /// The user of all of the range, if that is one and the same.
    std::optional<Group> sole_user_of(Range range) const;
    /// The share of the samples that lie in parts of their own group.
    double owned_share() const { return owned_share_; }
    double shared_share() const { return shared_share_; }
    /// 0 unless the parts repeat.
    double period() const;

private:
    void divide(Range extent, std::span<const Sample> samples, const Meetings& of_site, const Scratch& scratch);
    Address fold(Address address) const;

    std::span<Part> parts_;
    Bytes extent_ = 0;  ///< that the parts lie in
    std::size_t samples_ = 0;
    Range repeats_in_;             ///< empty unless the parts repeat
    std::uint64_t frequency_ = 0;  ///< see period.h
    double owned_share_ = 0;
    double shared_share_ = 0;
};

}  // namespace memplace::follow
