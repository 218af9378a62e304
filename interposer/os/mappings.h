// What lies behind a mapping that the program has made. Any thread may call these; none allocates or changes errno.
#pragma once

#include <cstdint>

#include "interposer/base/text.h"
#include "policy/base/units.h"

namespace memplace::os {

struct FileStatus {
    enum class Kind : std::uint8_t {
        kOther,  ///< a device, or nothing at all
        kRegular,
        kZeroes,  ///< /dev/zero
    };

    Kind kind = Kind::kOther;
    std::uint64_t device = 0;
    std::uint64_t inode = 0;
    Nanoseconds changed = 0;
};
FileStatus status_of(int descriptor);
FileStatus status_of(const char* path);

/// Small, since it lies on the program's stack. A longer path is cut short.
using ShortPath = Text<1024>;
/// With all links resolved, and also for a file that has been removed.
ShortPath path_of(int descriptor);

/// Of a System V segment. 0 if the kernel will not say.
Bytes size_of_segment(int id);

/// Enters those pages of shared memory in the page table that exist already. Returns whether there are any.
bool map_resident_pages(Range range);

/// Of the whole host.
Bytes memory_size();

}  // namespace memplace::os
