// Puts an output file in place whole or not at all, and never through another user's link. It needs 16 KiB of stack.
#pragma once

#include <string_view>

#include "interposer/os/file.h"

namespace memplace::os {

/// Says so, if the path leads through another user's link.
bool refuses_link(std::string_view path);

/// `write` fills the file and sets the error. A device or pipe cannot be replaced, so only the last text goes there.
Error replace_file(std::string_view path, bool is_last, Callback<const File&, Error&> write);

}  // namespace memplace::os
