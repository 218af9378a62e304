// How much more memory this job can use on this host. Linux grants allocations beyond that and then kills the process
// that touches them, so a tally is checked against it first.
#pragma once

#include <cstdint>
#include <string>

namespace memplace::tally {

// The least of what the host has available and what the process's cgroups (version 1 or 2) still allow, in bytes.
// `root` is the folder that holds proc/ and sys/.
std::int64_t free_memory(const std::string& root = "");

}  // namespace memplace::tally
