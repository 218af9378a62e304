// The policy of a run that names none. It binds nothing, so it suits any machine.
#pragma once

#include <string_view>

namespace memplace::config {

// The size is where glibc starts to give each block a mapping of its own, and to fault it in anew each time.
inline constexpr std::string_view kBuiltinPolicy = R"(version = 1

[[rule]]
name = "large blocks"
min_size = "128 KiB"
place = "pool"
huge_pages = true
)";

}  // namespace memplace::config
