// Finds the function's name in what people paste: a signature, a frame from a report or debugger, or a linker symbol.
#pragma once

#include <string>
#include <string_view>

namespace memplace::config {

/// The pattern that match::FunctionName::matches takes. Every key and flag that names a function goes through here.
/// Text that starts with a backslash is the pattern as it stands. Throws InputError.
std::string parse_function(std::string_view text);

/// What to write so that parse_function gives a pattern that means `pattern`, even if that looks like something pasted.
std::string spelled_for_policy(const std::string& pattern);

/// Returns `pattern`, or throws InputError if matching it could take long.
std::string checked_pattern(const std::string& pattern);

/// The pattern that matches only this name.
std::string pattern_for(std::string_view name);

}  // namespace memplace::config
