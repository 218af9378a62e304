// Times reads of memory that lies in several ways, with a thread on each CPU that this process may use.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/topology/machine.h"

namespace memplace::doctor {

struct ReadTimes {
    std::string layout;
    double latency_ns = 0;        ///< of a read whose address depends on the one before
    double bytes_per_second = 0;  ///< of all threads together, each reading in order
    /// Of the pages that the threads read, those on a node of the reader's own, by the kernel's account.
    std::optional<double> local_share;
};

struct Reads {
    unsigned threads = 0;
    Bytes table_size = 0;
    std::vector<ReadTimes> layouts;  ///< "local" first; those that this machine cannot give are left out
};

/// It takes under a minute. Throws std::exception.
Reads time_reads(const topology::Machine& machine);

}  // namespace memplace::doctor
