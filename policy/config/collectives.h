// A policy's [collectives] table: reading it, and writing it back.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "policy/collectives/settings.h"

namespace memplace::config {

class Value;

struct Collectives {
    bool operator==(const Collectives&) const = default;

    int degree = collectives::kDefaultDegree;
    std::uint64_t probation = collectives::kDefaultProbation;
    std::array<std::vector<collectives::Choice>, collectives::kCollectives.size()> choices;
};

/// Throws Fault.
Collectives read_collectives(const Value& table);

/// The text of a policy, with `table` in place of the [collectives] table that it had, if any. All else stays, and so
/// do the old table's lines of comment. Throws InputError, naming `path`, if that cannot be done.
std::string with_collectives(const std::string& policy_text, const std::string& path, const Collectives& table);

}  // namespace memplace::config
