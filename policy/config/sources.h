// The keys of a rule that say which memory it takes: `source`, `variable` and `mapped_file`.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "policy/plan/plan.h"

namespace memplace::config {

struct Rule;
class Value;

plan::SourceSet read_sources(const Value& value);

/// Gives the rule the sources that its keys imply, and throws a Fault if it could take or do nothing with them. `lines`
/// has the line of each key that was given.
void complete_sources(Rule& rule, const std::map<std::string, unsigned>& lines);

/// Those of the rule's sources that its selectors and its place can apply to. The others are left to later rules.
plan::SourceSet sources_taken(const Rule& rule);

/// Such as "blocks and static data".
std::string describe_sources(plan::SourceSet sources);

/// What a rule does differently, or not at all, for some of its sources.
std::vector<std::string> notes_on_sources(const Rule& rule, const plan::Rule& planned);

}  // namespace memplace::config
