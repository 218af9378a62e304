// What a profile says of memory beyond the heap.
//
// Programs declare and map far more than they use: a BLAS library takes 32 MiB or more for each thread. So static data
// and mappings count by the share of them that was touched.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "profiler/analysis/model.h"

namespace memplace::analysis {

/// Scales the figures of the process's static data and mappings, and adds their peak to its own. Call it once, before
/// anything else reads its trace.
void weigh_sources(read::Process& process, const std::vector<read::Stack>& stacks);

/// Gives each variable and file a frame that has its name, innermost in its site's stack.
void name_objects(Model& model);

struct ResidentPart {
    std::string key;  ///< a source's name, "stacks", "code", "allocator_waste" or "other"
    std::string description;
    double bytes = 0;
    bool is_named = false;  ///< it lies in the objects of the profile's sites
};

/// What the fullest process's resident memory was made of at its highest, without memplace's own.
struct Resident {
    double total() const;
    double named() const;

    const read::Process* process = nullptr;
    std::vector<ResidentPart> parts;
};
/// Nothing for a profile from a release that did not record it.
std::optional<Resident> resident_of(const Model& model);

}  // namespace memplace::analysis
