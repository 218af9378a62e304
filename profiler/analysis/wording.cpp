#include "profiler/analysis/wording.h"

#include <algorithm>
#include <cmath>

#include "policy/base/text.h"

namespace memplace::analysis {
namespace {

/// The length of the printable character that `text` starts with, or 0.
std::size_t printable_length(std::string_view text) {
    const auto byte = [&](std::size_t i) { return i < text.size() ? static_cast<unsigned char>(text[i]) : 0U; };
    if (byte(0) < 0x80) return byte(0) >= ' ' && byte(0) != 0x7f ? 1 : 0;
    if (byte(0) < 0xc2 || byte(0) > 0xf4) return 0;
    const std::size_t length = byte(0) < 0xe0 ? 2 : byte(0) < 0xf0 ? 3 : 4;
    unsigned code = byte(0) & (0x7fU >> length);
    for (std::size_t i = 1; i < length; ++i) {
        if ((byte(i) & 0xc0) != 0x80) return 0;
        code = code << 6 | (byte(i) & 0x3f);
    }
    const unsigned least = length == 2 ? 0xa0 : length == 3 ? 0x800 : 0x10000;  // controls, and overlong forms
    const bool surrogate = code >= 0xd800 && code < 0xe000;
    return code >= least && code <= 0x10ffff && !surrogate ? length : 0;
}

}  // namespace

std::uint64_t whole(double estimate) {
    return static_cast<std::uint64_t>(std::clamp(std::round(estimate), 0.0, 0x1p63));
}

std::string format_count(double count) {
    std::string digits = std::to_string(whole(count));
    for (std::size_t end = digits.size(); end > 3;) digits.insert(end -= 3, 1, ',');
    return digits;
}

std::string counted(double count, std::string_view noun, std::string_view plural) {
    const std::string many = plural.empty() ? std::string(noun) + 's' : std::string(plural);
    return format_count(count) + ' ' + (whole(count) == 1 ? std::string(noun) : many);
}

std::string format_amount(double bytes) {
    return format_bytes(whole(bytes));
}

std::string printable(std::string_view text) {
    std::string safe;
    while (!text.empty()) {
        const std::size_t length = printable_length(text);
        safe += length > 0 ? text.substr(0, length) : "?";
        text.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return safe;
}

std::string wrapped(std::string_view text, std::string_view first_prefix, std::string_view next_prefix) {
    constexpr std::size_t kWidth = 100;
    const std::string safe = printable(text);
    std::string lines;
    std::string_view prefix = first_prefix;
    for (std::string_view rest = safe; !rest.empty(); prefix = next_prefix) {
        const std::size_t room = kWidth - prefix.size();
        std::size_t end = rest.size() <= room ? rest.size() : rest.rfind(' ', room);
        const bool before_unit = end > 0 && end < rest.size() && rest[end - 1] >= '0' && rest[end - 1] <= '9';
        if (before_unit) end = rest.rfind(' ', end - 1);
        if (end == std::string_view::npos) end = std::min(rest.find(' '), rest.size());  // a word longer than a line
        lines.append(prefix).append(rest.substr(0, end)) += '\n';
        rest.remove_prefix(std::min(end + 1, rest.size()));
    }
    return lines;
}

}  // namespace memplace::analysis
