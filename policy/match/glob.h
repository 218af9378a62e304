// Wildcard patterns. Safe anywhere, inside malloc too.
#pragma once

#include <string_view>

namespace memplace::match {

/// Whether `pattern` covers all of `text`. `*` stands for any run of characters, `?` for one, and `\` makes the
/// next one literal. Brackets are ordinary, since C++ names hold them. The cost is at most the product of the lengths.
bool glob(std::string_view pattern, std::string_view text);

/// Whether a `module` pattern names the executable or library at `path`: by whole path if the pattern holds a slash,
/// else by file name, with or without the ".so" and the version after it.
bool names_module(std::string_view pattern, std::string_view path);

/// Whether a `file` pattern names the source at `path`: all of it, or any tail that starts after a slash.
bool names_source(std::string_view pattern, std::string_view path);

constexpr std::string_view base_name(std::string_view path) {
    path.remove_prefix(path.rfind('/') + 1);
    return path;
}

}  // namespace memplace::match
