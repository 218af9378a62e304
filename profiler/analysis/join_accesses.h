// Turns the samples of all processes, and what the kernel has shown of their blocks, into each site's Access and
// touched bytes.
#pragma once

#include <functional>

#include "profiler/analysis/digest.h"
#include "profiler/analysis/model.h"

namespace memplace::analysis {

/// `phase_of` gives a stage's place in the model's phases, and is asked only if there are some.
void join_accesses(Model& model, const std::function<std::size_t(const Stage&)>& phase_of);

}  // namespace memplace::analysis
