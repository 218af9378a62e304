// Inspects a running program from outside: memplace's counts from its status record, and its pages from the kernel. It
// needs no right to trace the program, and does not stop it.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "policy/plan/status_record.h"

namespace memplace::cli {

using Residence = std::map<Node, Bytes>;

struct LiveRule {
    std::string name;
    std::string place;
    plan::Space space = plan::Space::kData;
    bool has_account = false;
    plan::Holdings holdings;
    std::vector<Range> address_ranges;
    Residence resident;
};

struct LiveProcess {
    pid_t pid = 0;
    std::string name;
    std::optional<std::int64_t> rank;
    plan::ByResource<Bytes> shares = plan::kNoLimits;
    NodeSet dram_nodes;  ///< if empty, all are
    Bytes migration_space = 0;
    Bytes migration_use = 0;
    std::vector<LiveRule> rules;
    bool pages_are_sampled = false;
    Residence elsewhere;  ///< all of the process that is no rule's
};

/// Those that have a status record, by rank and id. Throws InputError if the process itself cannot be read.
std::vector<LiveProcess> inspect_with_descendants(pid_t pid);

}  // namespace memplace::cli
