// Asks the running kernel what it lets this process do with its memory, and how much memory there is to be had.
#pragma once

#include <array>
#include <map>
#include <set>
#include <string>

#include "policy/base/node_set.h"
#include "policy/base/units.h"

namespace memplace::topology {

/// The sizes from 2 MiB in which Linux reserves huge pages on x86-64, aarch64 and POWER. Each kernel has two or three.
inline constexpr std::array kReservedPageSizes{2 * kMiB, 16 * kMiB, 32 * kMiB, 512 * kMiB, kGiB, 16 * kGiB};

/// What the host has room for just now. The defaults suit a machine that is only described.
struct Capacity {
    std::map<Node, Bytes> available;  ///< free or easily freed; a node that is missing has its whole size
    Bytes cgroup_limit = kUnlimited;
    std::string directory_problem;  ///< why no file can be made there; empty if one can
    bool directory_is_dax = true;
};

/// The defaults allow everything, which suits a machine that is only described.
struct Kernel {
    std::string binding_refusal;  ///< why memory cannot be bound to nodes; empty if it can
    bool prefers_many = true;     ///< it has MPOL_PREFERRED_MANY (Linux 5.15)
    bool several_nodes = true;
    bool demotes = false;  ///< it moves pages to the slow tier when DRAM is short
    bool transparent_huge_pages = true;
    bool huge_by_default = false;  ///< it gives them to programs that do not ask
    /// The page sizes whose reserved pools are not empty.
    std::set<Bytes> reserved_pages{kReservedPageSizes.begin(), kReservedPageSizes.end()};
    Capacity capacity;  ///< probe_kernel leaves it as it is
};

/// Finds out by trying: libnuma calls NUMA available where a container refuses every call.
Kernel probe_kernel();
/// `directory` is the one that stands for persistent memory, and may be empty.
Capacity probe_capacity(const NodeSet& nodes, const std::string& directory);

/// The trimmed text of a file in /sys. Empty where this kernel or container has no such file.
std::string read_setting(const std::string& path);

}  // namespace memplace::topology
