// The message for each way in which a placement can fail during the run. Pure functions.
#pragma once

#include <array>
#include <string_view>

#include "interposer/arena/trouble.h"
#include "interposer/base/text.h"

namespace memplace::summary {

struct TroubleKind {
    std::string_view cause;
    std::string_view consequence;
    bool hits_all_ranks;  ///< alike, so that one may speak for them
};

inline const TroubleKind& kind_of(arena::Trouble trouble) {
    static constexpr std::array<TroubleKind, static_cast<std::size_t>(arena::Trouble::kCount)> kKinds{{
        {"the kernel refuses mbind", "pages go where the kernel puts them", true},
        {"this process may not use all of the rule's nodes", "only the others are used", false},
        {"the kernel refuses huge pages", "ordinary pages are used", true},
        {"no helper thread can run and read /proc", "dense memory stays on ordinary pages", true},
        {"pages cannot be locked", "some are not; `ulimit -l` sets the limit", true},
        {"libunwind cannot be loaded", "only the direct caller of malloc is matched", true},
        {"the reserved huge pages are used up", "transparent ones are used", false},
        {"no address space is left", "some blocks come from the program's own allocator", false},
        {"the rule's nodes are full", "over 1% of its pages lie on others", false},
        {"some pages cannot be moved, being shared, held by a device or without room", "the budget may be exceeded",
         false},
        {"a later rule has the room and cannot move to pm_directory", "this one spills; give it a budget of its own",
         false},
        {"pages cannot be locked against the kernel's demotion",
         "demoted ones are moved back; `ulimit -l` sets the limit", true},
        {"pm_directory holds all that pm_size allows", "further blocks lie in memory", true},
        {"pm_directory takes no more", "further blocks lie in memory", true},
        {"the threads cannot be followed, as under a debugger, in Go without cgo, or without x86-64 and Zydis",
         "nothing migrates", true},
        {"the kernel refuses move_pages", "nothing migrates", true},
        {"dram_budget leaves too little for a migration space", "nothing migrates", true},
        {"the process has a memory policy, as from numactl", "pages stay where that puts them", true},
        {"other processes map some of its pages too", "those stay where they are", true},
        {"the rule's nodes are full, or the page cache took pages too late for moving", "over 1% lie on others", false},
        {"the process has half of the mappings that it may have", "further ones are not placed", false},
    }};
    return kKinds[static_cast<std::size_t>(trouble)];
}

inline Text<160> describe(arena::Trouble trouble, os::Error error) {
    Text<160> text;
    text << kind_of(trouble).cause;
    if (error != 0) text << " (" << Cause{error} << ')';
    return text << ", so " << kind_of(trouble).consequence;
}

}  // namespace memplace::summary
