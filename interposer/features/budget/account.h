// One budgeted rule's accounts: which of its addresses lie at which of its levels. The budget's lock guards all but
// what is atomic.
#pragma once

#include <atomic>

#include "interposer/arena/backing.h"
#include "interposer/features/budget/cells.h"
#include "interposer/features/budget/claim.h"
#include "policy/plan/status_record.h"

namespace memplace::budget {

struct Account {
    using Level = Cells::Level;

    using Caps = std::array<Bytes, plan::kMostLevels>;

    Account(const arena::Backing& rule_backing, const Caps& level_caps)
        : backing(rule_backing), tiering(backing.placement().tiering), caps(level_caps), cells(tiering.cell) {}

    Level last_level() const { return static_cast<Level>(tiering.levels.size() - 1); }
    plan::Resource resource_of(Level level) const { return tiering.levels[level].resource; }
    bool can_move() const { return last_level() > 0 && !tiering.uses_directory(); }

    Bytes held_in(plan::Resource resource) const {
        Bytes held = 0;
        for (Level level = 0; level <= last_level(); ++level)
            held += resource_of(level) == resource ? cells.bytes_at(level) : Bytes{0};
        return held;
    }
    /// What it holds there, or is likely to want again.
    Bytes claimed_in(plan::Resource resource) const {
        return held_in(resource) +
               (resource_of(0) == resource ? std::max(claim.bytes(), cells.bytes_at(0)) - cells.bytes_at(0) : Bytes{0});
    }
    Bytes held_after(Level level) const {
        Bytes held = 0;
        while (++level <= last_level()) held += cells.bytes_at(level);
        return held;
    }

    Bytes unaccounted(Bytes at_home, Bytes elsewhere) const {
        if (is_unpinned) return 0;  // demoted pages, of which the user knows
        const auto may_lie_at_home = [&](const plan::Level& level) {
            return level.nodes.empty() || !(level.nodes & tiering.levels[0].nodes).empty();
        };
        const bool spills_home = std::any_of(tiering.levels.begin() + 1, tiering.levels.end(), may_lie_at_home);
        return at_home -
               std::min<Bytes>(at_home, most_at_first_level + (spills_home ? most_spilled.load() : Bytes{0})) +
               elsewhere - std::min(elsewhere, most_spilled.load());
    }
    Bytes moved() const { return moved_out + moved_in; }

    plan::Holdings holdings() const {
        const bool is_set_aside = tiering.space == plan::Space::kTemporary;
        return {.space = is_set_aside ? claimed_in(plan::Resource::kDram) : held_in(plan::Resource::kDram),
                .spilled = held_after(0),
                .in_directory = held_in(plan::Resource::kDirectory),
                .moved_out = moved_out,
                .moved_in = moved_in,
                .first_iteration = first_iteration};
    }

    const arena::Backing& backing;
    const plan::Tiering& tiering;
    Caps caps;  ///< by level; that of the last means nothing
    Cells cells;
    Claim claim;
    std::atomic<Bytes> moved_out{0};
    std::atomic<Bytes> moved_in{0};
    std::atomic<Bytes> most_at_first_level{0};
    std::atomic<Bytes> most_spilled{0};
    Bytes stuck = 0;           ///< in runs of which some pages would not move
    bool has_adopted = false;  ///< static data or mappings, which share cells with other memory
    Bytes first_iteration = 0;
    plan::Holdings at_peak;                ///< when all rules together held the most; reports read it without the lock
    std::atomic<bool> is_unpinned{false};  ///< the kernel has refused to lock some of its pages
};

}  // namespace memplace::budget
