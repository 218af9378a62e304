// A first pass over a policy's text, before the TOML library spends stack, memory and time on it.
#pragma once

#include <string>
#include <string_view>

namespace memplace::config {

/// Throws a Fault if the text is beyond the limits on nesting or on the number of values. Otherwise returns it with
/// True and False in lower case, as TOML needs them.
std::string screened(std::string_view toml);

}  // namespace memplace::config
