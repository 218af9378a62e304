// The cache and NUMA domains around each CPU, which the collectives' trees follow.
#pragma once

#include <string>
#include <vector>

#include "policy/collectives/settings.h"

namespace memplace::topology {

struct Domains {
    std::vector<collectives::Location> by_cpu;  ///< by the kernel's CPU number
    std::vector<unsigned> fill_order;           ///< CPUs as ranks fill them: neighbouring cores, then second threads
};

/// Of the machine in an hwloc XML file, or of this one if the path is empty. Throws InputError.
Domains load_domains(const std::string& xml_path);

}  // namespace memplace::topology
