// Reads all of a module's code, to learn what it does past libc. Any thread may call these while the module stays
// loaded, once `prepare_to_find_system_calls` has been called.
#pragma once

#include <span>

#include "interposer/loader/objects.h"

namespace memplace::code {

/// Calls `each` with pieces that overlap, and the offset in each from which its system calls are new. They are read
/// from the file where they can be, since touching all of the code would add it to the resident memory.
void for_each_piece_of_code(const loader::LoadedObject& module, Callback<std::span<const unsigned char>, Bytes> each);

/// Whether it is a Go program that goes through libc for its threads and signals. One without cgo asks the kernel
/// itself, and its threads have none of libc's state or ours.
bool is_go_with_libc(const loader::LoadedObject& program);

/// Whether it sets the actions of signals by instructions of its own, of which we would not hear.
bool sets_signal_actions_itself(const loader::LoadedObject& program);

}  // namespace memplace::code
