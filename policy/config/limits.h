// Limits on the size of a policy, which keep reading and matching it quick. docs/internals/robustness.md lists them.
#pragma once

#include <cstddef>

#include "policy/base/units.h"

namespace memplace::config {

inline constexpr Bytes kMaxPolicySize = 4 * kMiB;
inline constexpr std::size_t kMostValues = 131'072;
/// Tables and lists together. The TOML library's time grows with the square of the number of tables.
inline constexpr std::size_t kMostContainers = 16'384;
/// Of lists and inline tables, and of the parts of a dotted key.
inline constexpr std::size_t kDeepestNesting = 16;
inline constexpr Bytes kLongestText = 64 * kKiB;

/// Each is tried on every new frame.
inline constexpr std::size_t kMostPatterns = 16'384;
/// Room for the longest name that a report shows, with every character escaped.
inline constexpr std::size_t kLongestPattern = 16'384;
/// The characters from one star to the next are looked for at each position of a name.
inline constexpr std::size_t kLongestSearch = 1024;

}  // namespace memplace::config
