// The entry points for mmap and its kin, and for the MPI calls that allocate a window.
#pragma once

namespace memplace::entry {

/// For our constructor. Where no mapping is followed, calls that are bound from now on do not come to us at all.
void prepare_mapping_entries();

}  // namespace memplace::entry
