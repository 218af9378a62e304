// The keys of a rule that reach memory beyond the heap.
#pragma once

#include <string>
#include <vector>

#include "profiler/advisor/rule.h"

namespace memplace::advisor {

bool has_source(const Sites& sites, plan::Source source);

/// Those of the sites that the rule is meant for. One for no sites in particular takes the heap too.
plan::SourceSet sources_of(const Rule& rule);

/// What `variable` or `mapped_file` would call the site's objects. Empty for a site of another source.
std::string name_for_key(const analysis::Site& site);

/// Whether a rule that would only pool the heap's blocks does something for its other objects.
bool gains_beyond_heap(const Rule& rule);

/// The rule's `place`. Only the heap has pools, so other memory gets the pool's tier or stays where it is.
std::string place_name_of(const Rule& rule);

/// The rule's `source`, or nothing where its other keys imply that.
std::vector<std::string> source_names(const Rule& rule);

}  // namespace memplace::advisor
