// Finds room for our code within 2 GiB of the program's. It is never given back, since a thread may be running it.
// The caller serialises all calls.
#pragma once

#include "interposer/arch/x86_64/code/copy_module.h"

namespace memplace::code {

/// Takes room beside the executable and the libraries, before the program fills it. At our start, while the loader may
/// be asked. Without it, or far from both, there is no room that unwinders know of.
void prepare_space();

struct Room {
    Range range;                    ///< executable, and aligned to 64 bytes; empty on failure
    CopyModule* library = nullptr;  ///< that holds it, if any
};

/// Every address in `reach` is within 32 bits of it.
Room take_room(Range reach, Bytes size);
Room take_room_in_library(Range reach, Bytes size);

/// Takes exactly that range, and the rest of its pages, if they are free.
bool take_exactly(Range range);

}  // namespace memplace::code
