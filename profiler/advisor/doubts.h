// Says what a profile cannot answer, so that its silence is not taken for advice.
#pragma once

#include <string>
#include <vector>

#include "profiler/advisor/need.h"

namespace memplace::advisor {

/// Whole sentences, each with what to do about it.
std::vector<std::string> doubts_about(const analysis::Model& model, const Target& target, const Needs& needs);

/// What is resident on the fullest host and in no site, so that no advised rule reaches it.
double unreached_bytes(const analysis::Model& model);

}  // namespace memplace::advisor
