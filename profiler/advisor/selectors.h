// The keys by which a rule can select its sites. Nothing here decides where they go.
#pragma once

#include <string>

#include "profiler/advisor/rule.h"

namespace memplace::advisor {

/// A longer list could not be read, nor kept up.
inline constexpr std::size_t kMostKeys = 12;

/// Those that best survive a rebuild come first.
enum class Key { kFunction, kLine, kCallersLine, kSizeAlone, kSite };

/// Gives the rule keys of that kind, and no others, for the weightiest of the sites that it is meant for. False if they
/// leave out much.
bool select_by(Key key, const analysis::Model& model, Rule& rule);

/// Without a profile, a run learns that a site is short-lived when its blocks die within a second.
inline bool can_be_learned_as_short(const analysis::Totals& totals) {
    return totals.total_life < 0.25 * kSecond * totals.frees;
}

/// Adds the other rule's sites, keys and sizes to this one. False, with no change, if their keys do not go together.
bool unite_selectors(Rule& rule, const Rule& other);

/// Such as "solver.py:42", as a `file` key takes it. Empty if it is not known.
std::string source_line(const symbols::Location& location);
/// Of the site's origin, or of the frame that many calls further out.
std::string source_line(const analysis::Model& model, const analysis::Site& site, std::size_t outwards = 0);

/// What to call a rule for the site: its function, or at the top of a Python file its line.
std::string name_for(const analysis::Model& model, const analysis::Site& site);

}  // namespace memplace::advisor
