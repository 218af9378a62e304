// Inspects a running program from outside: its pages from the kernel, and memplace's counts from its status record if
// it has one.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "policy/plan/status_record.h"
#include "tools/cli/mappings.h"

namespace memplace::cli {

struct LiveRule {
    std::string name;
    std::string place;
    plan::Space space = plan::Space::kData;
    bool has_account = false;
    bool takes_mmap = false;
    plan::Holdings holdings;
    std::vector<Range> address_ranges;
    Residence resident;
    Bytes sealed = 0;  ///< of that, what is mapped from copies
};

/// One choice of `place = "auto"`.
struct LiveDecision {
    Nanoseconds time = 0;
    std::string object;
    Bytes bytes = 0;
    std::string place;
    std::string why;
};

struct LiveProcess {
    pid_t pid = 0;
    std::string name;
    std::optional<std::int64_t> rank;
    plan::ByResource<Bytes> shares = plan::kNoLimits;
    NodeSet dram_nodes;  ///< if empty, all are
    Bytes migration_space = 0;
    Bytes migration_use = 0;
    bool has_record = false;
    std::vector<LiveRule> rules;
    std::vector<LiveDecision> decisions;
    bool pages_are_sampled = false;
    Residence elsewhere;  ///< all of the process that is no rule's
    std::map<MappingKind, Residence> by_source;
};

/// Those that have a status record, and then the others that are large; each by rank and id. Without any record, the
/// process itself is always among them. Throws InputError if that one cannot be read.
std::vector<LiveProcess> inspect_with_descendants(pid_t pid);

/// Whether the process is gone, or only waits for its parent.
bool has_ended(pid_t pid);

}  // namespace memplace::cli
