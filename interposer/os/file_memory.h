// Memory that is a file's, from memkind: on a DAX file system, persistent memory itself. This is all that we use of
// that library. None of these changes errno.
#pragma once

#include "interposer/os/error.h"
#include "policy/base/units.h"

namespace memplace::os {

/// Call it once, before our fork handlers are registered: memkind's own must run within ours. Returns why it cannot be
/// loaded, or null.
const char* load_memkind();

struct FileMemory {
    Range range;  ///< empty on failure
    Error error = 0;
};

/// Zeroes in a new file that has no name and no open descriptor, so that it goes with its last mapping, even on
/// SIGKILL. Its blocks are reserved, so no touch raises SIGBUS. The mapping is shared. memkind allocates, and needs a
/// roomy stack; the caller serialises this.
FileMemory map_new_file(const char* directory, Bytes size);

/// Gives the blocks under a shared mapping back to the file system. The range must not be touched again.
void punch_out(Range range);

/// Lets a parent wait in its fork handler until the child is ready, or dead, or turns out not to exist.
class ForkLatch {
public:
    void before_fork();
    void wait_in_parent();
    void open_in_child();

private:
    int ends_[2] = {-1, -1};
};

}  // namespace memplace::os
