// Splits lines from /proc and /sys into fields and numbers. Safe anywhere, inside malloc too.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <string_view>

namespace memplace {

/// Removes the text up to the next `separator` from `text`, the separator too, and returns it.
constexpr std::string_view next_field(std::string_view& text, char separator) {
    const std::string_view field(text.begin(), text.begin() + std::min(text.find(separator), text.size()));
    text.remove_prefix(std::min(field.size() + 1, text.size()));
    return field;
}

/// The number at the start of `text`, after any spaces, or 0.
inline std::uint64_t number_in(std::string_view text, int base = 10) {
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
    std::uint64_t number = 0;
    std::from_chars(text.data(), text.data() + text.size(), number, base);
    return number;
}

}  // namespace memplace
