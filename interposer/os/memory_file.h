// Files in memory that the processes of one user open through each other's /proc. None outlives its last user, even on
// SIGKILL, and reaching one needs no help from its owner.
//
// The program may close any descriptor, so only a thread with a table of its own may keep one beyond the program's
// call. None of these allocates or changes errno.
#pragma once

#include <sys/types.h>

#include <cstdint>

#include "interposer/os/descriptors.h"
#include "interposer/os/remapping.h"

namespace memplace::os {

uid_t user_id();

/// The thread that has a descriptor, as /proc names it.
struct Holder {
    pid_t process = 0;
    pid_t thread = 0;
};

class MemoryFile : public Descriptor {
public:
    MemoryFile() = default;
    /// Zeroed and sparse. Only this user can open it, and only for that access.
    static MemoryFile create(const char* name, Bytes size, Access access = Access::kRead);
    /// It fails for all but a memory file of that name that belongs to this user, and opens nothing else.
    static MemoryFile open(Holder holder, long number, const char* name, Access access = Access::kRead);

    std::uint64_t inode() const { return status().st_ino; }
    Error write_at(Bytes offset, const void* from, Bytes size) const;

    /// Nobody can change its contents or its size afterwards.
    Error seal() const;
    bool is_sealed() const;

    /// All of it, at a multiple of `alignment`. A forked child does not inherit it. Empty on failure.
    Range view(Bytes alignment, Access access = Access::kRead) const;
    /// Writable: a page that is written becomes the caller's own. Empty on failure.
    Range map_privately(Bytes offset, Bytes size) const;
    /// Replaces the range with a mapping that is read-only and private, or writable and shared.
    Error map_over(Range range, Bytes offset, Access access = Access::kRead) const;

private:
    using Descriptor::Descriptor;
};

}  // namespace memplace::os
