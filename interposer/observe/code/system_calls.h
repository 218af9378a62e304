// Finds the system calls that machine code makes by its own instructions, past libc. It reads bytes without knowing
// where functions begin, so it is a good guess and no proof. Any thread may call it; only the first may allocate.
#pragma once

#include <optional>
#include <span>

#include "interposer/base/callback.h"
#include "policy/base/units.h"

namespace memplace::code {

/// How much code before a system call is read to learn its number.
inline constexpr Bytes kSystemCallContext = 256;

/// Call it first, while the loader may be asked. If it fails, no calls are found.
void prepare_to_find_system_calls();

/// Calls `each` for the system calls in `text` that lie at `from` or later, with the number of each. A function that
/// passes on any call has none.
void for_each_system_call(std::span<const unsigned char> text, Bytes from, Callback<std::optional<long>> each);

/// Whether `text` has the instruction that does what arch_prctl(ARCH_SET_GS) does.
bool sets_gs_base(std::span<const unsigned char> text);

}  // namespace memplace::code
