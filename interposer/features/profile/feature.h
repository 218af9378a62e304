// Sets up what a profiled process records.
#pragma once

#include "interposer/features/profile/profile.h"
#include "interposer/job/job.h"

namespace memplace::runtime {

struct Runtime;

bool wants_profile(const plan::Plan& plan, const Job& job);

/// Not yet open. Null if this process is not profiled.
record::Profile* new_profile(const plan::Plan& plan, const Job& job);

/// For our start, once the runtime records. If accesses cannot be sampled it says so, and the rest goes on.
void start_access_sampling(Runtime& runtime);

}  // namespace memplace::runtime
