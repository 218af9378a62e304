// Parses and formats sizes, durations and lists as people type them. The preload must not use it: it allocates, and the
// parsers throw InputError.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/base/interval.h"
#include "policy/base/node_set.h"
#include "policy/base/site_id.h"
#include "policy/base/units.h"

namespace memplace {

/// Whether all of `text` is a whole number that `value` can hold.
template <typename Integer>
bool parse_whole(std::string_view text, Integer& value, int base = 10) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
    return error == std::errc() && end == text.data() + text.size();
}

/// "4096", "64 KiB", "1.5 mib" or "2G". K, M, G and T are binary, as are KiB and the like; kB and the like are decimal.
Bytes parse_bytes(std::string_view text);
/// Three significant digits in binary units: "1.50 MiB".
std::string format_bytes(Bytes bytes);
/// A TOML value that reads back as exactly this size: `"64 KiB"`, or `100`.
std::string toml_size(Bytes bytes);

/// "250 ms", "1.5 s" or "2 min".
Nanoseconds parse_duration(std::string_view text);
std::string format_duration(Nanoseconds duration);

/// "0-3,8", in the order given.
std::vector<Interval> parse_intervals(std::string_view text);
/// The inverse of parse_intervals, for numbers in rising order.
std::string format_numbers(const std::vector<unsigned>& numbers);
std::string format_nodes(const NodeSet& nodes);

/// Sixteen hexadecimal digits.
SiteId parse_site_id(std::string_view text);
std::string format_site_id(SiteId id);

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::string in_quotes(std::string_view text);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
/// Keeps empty parts, so there is always one more than there are separators.
std::vector<std::string> split(std::string_view text, char separator);
/// With `mark` before each of the `special` letters.
std::string escaped(std::string_view text, std::string_view special, char mark = '\\');

/// The choice that `word` may be a misspelling of.
std::optional<std::string> closest(std::string_view word, const std::vector<std::string>& choices);
/// The end of an error message about `word`: `; did you mean "x"?` if a choice is close, else all the choices.
std::string suggest(std::string_view word, const std::vector<std::string>& choices);

}  // namespace memplace
