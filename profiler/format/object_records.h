// The records of a profile that concern memory beyond the heap. Safe inside malloc.
//
// Static data and mappings have site records as blocks do, with their whole sizes. They are not in the header's peak.
#pragma once

#include "policy/plan/source.h"
#include "profiler/format/profile_file.h"

namespace memplace::format {

/// Says that a site record is not the heap's.
struct SourceRecord {
    Record record{Kind::kSource, sizeof(SourceRecord)};
    std::uint32_t site = 0;
    std::uint32_t source = 0;      ///< a plan::Source
    double touched_share = -1;     ///< the most of its objects that was found in the page table; negative if unknown
    std::array<char, 512> name{};  ///< of the variable, or the end of the file's path
};

/// What the resident memory was made of, when it was found at its highest. The parts may overlap a little.
struct ResidentRecord {
    Record record{Kind::kResident, sizeof(ResidentRecord)};
    Bytes anonymous = 0;  ///< these three are the kernel's totals
    Bytes of_files = 0;
    Bytes in_shared_memory = 0;

    std::array<Bytes, plan::kSources.size()> by_source{};  ///< in recorded objects; the heap's are live, not resident
    Bytes objects_of_files = 0;                            ///< the part of those that is not anonymous
    Bytes stacks = 0;
    Bytes malloc_arenas = 0;  ///< where glibc keeps its small blocks, and its free ones
    Bytes own_anonymous = 0;  ///< memplace's records
    Bytes own_files = 0;      ///< the profile itself
};

static_assert(sizeof(SourceRecord) == 536 && sizeof(ResidentRecord) == 112);

}  // namespace memplace::format
