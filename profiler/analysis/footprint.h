// How much memory one process held: by size and lifetime, and over time. And the same for several together.
#pragma once

#include <vector>

#include "profiler/analysis/course.h"
#include "profiler/read/profile.h"

namespace memplace::analysis {

/// `short_bytes` has, for each series, its bytes in short-lived blocks, and `is_short_site` the verdict on each usage.
Sizes sizes_of(const read::Trace& trace, const std::vector<double>& short_bytes,
               const std::vector<bool>& is_short_site);
MemoryOverTime memory_of(const read::Process& process, const std::vector<read::Stack>& stacks);

/// The memory of a process that started at that time since 1970.
struct StartedMemory {
    Nanoseconds started = 0;
    const MemoryOverTime* memory = nullptr;
};
MemoryOverTime join_memory(const std::vector<StartedMemory>& all);

}  // namespace memplace::analysis
