// Follows the iterations and phases that the plan names, and ends a run that is to stop after some.
#pragma once

#include "interposer/job/job.h"

namespace memplace::runtime {

/// For our start, after all else that wants to hear of iterations or function entries.
void start_pacing(const plan::Plan& plan, const Job& job);

/// What the C header's marks do.
void mark(bool is_iteration, const char* phase);

/// At the end of a job: warns if the function that was to start its iterations never did.
void report_on_pacing(const plan::Plan& plan, const Job& job);

}  // namespace memplace::runtime
