// Finds out what will work on this machine and inside this job, by trying each thing.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "policy/topology/machine.h"

namespace memplace::doctor {

struct Check {
    enum class Result : std::uint8_t {
        kWorks,
        kLimited,
        kFails,
        kUnneeded,  ///< there is nothing here for it to do
    };

    const char* name;
    Result result;
    std::string found;
    std::string remedy;  ///< empty if it works
};

/// Binding, moving pages and huge pages.
std::vector<Check> check_kernel(const topology::Machine& machine);

/// The preload itself, sampling, steering, sharing between ranks, and MPI. It runs small programs under the preload.
std::vector<Check> check_preload();

/// The part of a rank other than the first: it holds a table for some seconds, which the first tries to share.
void hold_table_for_first_rank();

}  // namespace memplace::doctor
