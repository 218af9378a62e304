// Tells, before an exec, whether the preload will be loaded into the new program. The command uses it too.
// Safe after vfork: nothing allocates or changes errno.
#pragma once

#include <string_view>

#include "interposer/base/text.h"

namespace memplace::loader {

/// The file that execvp would run for this word, given PATH. Empty if there is none.
Path find_program(std::string_view word, std::string_view search);

/// What keeps the preload out, as the rest of a sentence that starts with the program's name. Null if nothing does,
/// if that cannot be told, or if the exec will fail.
const char* obstacle_to_preload(const char* file, const char* const* arguments, const char* const* environment);

}  // namespace memplace::loader
