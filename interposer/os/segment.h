// Memory that a process shares with its descendants, across exec too. It needs no descriptor and no file: a System V
// segment that is marked for removal can still be attached by its id, and goes with its last user, even on SIGKILL.
#pragma once

#include "policy/base/units.h"

namespace memplace::os {

struct Segment {
    static constexpr int kUnshared = -1;

    /// Zeroed. Where the kernel refuses, the memory is shared with forked children only.
    static Segment create(Bytes size);
    static Segment create_unshared(Bytes size);
    /// Null unless the segment exists, has that size and was made by this user.
    static Segment attach(int id, Bytes size);
    /// Whether it exists, and was made by another user.
    static bool is_foreign(int id);
    void detach() const;

    int id = kUnshared;
    void* memory = nullptr;
};

}  // namespace memplace::os
