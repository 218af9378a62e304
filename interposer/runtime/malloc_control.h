// glibc's ways to question and instruct its malloc, as far as they concern placed blocks.
// Any thread may call these at any time, before our start too.
#pragma once

#include "policy/base/units.h"

namespace memplace::runtime {

struct HeapUsage {
    Bytes mapped = 0;  ///< in blocks to which glibc would have given mappings of their own
    Bytes in_use = 0;  ///< in all others
    Bytes idle = 0;
};
HeapUsage heap_usage();

/// Gives all free pages back to the kernel. Returns whether there were any.
bool trim_heaps();

/// Hears of a call to mallopt.
void set_malloc_option(int option, long value);
/// Reads those options from the environment, and the limits of the process. For our start.
void read_malloc_settings();

}  // namespace memplace::runtime
