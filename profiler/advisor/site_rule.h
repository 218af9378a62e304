// A rule for one site, for a person to paste into a policy.
#pragma once

#include <string>

#include "profiler/advisor/need.h"

namespace memplace::advisor {

struct SiteRule {
    std::string place;
    std::string text;  ///< TOML: its evidence, and one [[rule]]
};

/// It selects by the site's function and sizes. Unlike advice, it is not tried on the other sites.
SiteRule rule_for_site(const analysis::Model& model, const analysis::Site& site, const Needs& needs, bool huge_pages);

}  // namespace memplace::advisor
