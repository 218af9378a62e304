// The policy of a run that names none. It binds nothing, so it suits any machine.
#pragma once

#include <string_view>

namespace memplace::config {

// Smaller blocks come and go so often that even the look at the rule would show, and glibc serves them well.
inline constexpr std::string_view kBuiltinPolicy = R"(version = 1

[[rule]]
name = "large blocks"
min_size = "32 KiB"
place = "pool"
huge_pages = true
)";

}  // namespace memplace::config
