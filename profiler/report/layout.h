// Numbers for a terminal.
#pragma once

#include <string>

namespace memplace::report {

/// With this many digits after the point.
std::string fixed(double value, int digits);
/// "42%" for 0.42, and "4.2%" or "0.4%" under a tenth.
std::string percent(double share);

}  // namespace memplace::report
