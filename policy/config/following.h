// Fits the rules with `place = "follow"` or `place = "auto"` to a machine. Pure functions.
#pragma once

#include "policy/config/policy.h"
#include "policy/plan/builder.h"

namespace memplace::config {

/// `planned` has the policy's rules, fitted in all else.
void fit_following(const Policy& policy, const topology::Machine& machine, plan::Builder& builder, plan::Rule* planned);

}  // namespace memplace::config
