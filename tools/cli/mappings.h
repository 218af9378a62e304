// Reads what a running process has mapped, and on which nodes it lies. It needs no right to trace the process, and does
// not stop it.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "policy/base/node_set.h"
#include "policy/base/page_sample.h"

namespace memplace::cli {

using Residence = std::map<Node, Bytes>;

Bytes total_of(const Residence& resident);
void add_to(Residence& sum, const Residence& more);

/// The sources that a rule can name, and what else a process holds.
enum class MappingKind : std::uint8_t { kHeap, kStatic, kMmap, kShared, kFile, kStack, kCode, kReplica };
inline constexpr std::array kMappingKindNames{"heap", "static", "mmap", "shared", "file", "stack", "code", "replicas"};

struct LiveMapping {
    Range range;
    std::string rights;  ///< such as "rw-p"
    Bytes offset = 0;
    std::uint64_t inode = 0;  ///< for System V memory, the segment's id
    std::string path;
    MappingKind kind = MappingKind::kMmap;
    Residence resident;
};

std::string proc_path(pid_t pid, const char* file);
Bytes resident_size_of(pid_t pid);

/// By rising address, and without their residence. Empty if the process cannot be read.
std::vector<LiveMapping> mappings_of(pid_t pid);

/// Asks the kernel for each mapping's residence, and may read the mappings anew. It refuses where a full count would
/// hold a large process up.
PageCount locate_pages(pid_t pid, std::vector<LiveMapping>& mappings);

/// What the process maps of memplace's copies. A page counts once, though it is mapped for each group of CPUs.
Residence replicas_in(const std::vector<LiveMapping>& mappings);

}  // namespace memplace::cli
