#include "interposer/site/python/line_table.h"

#include <limits>

namespace memplace::site::python {
namespace {

using Table = std::span<const std::uint8_t>;

// Each of these gives the distance from the first line.

std::int64_t distance_by_starts(Table table, std::int64_t offset) {
    std::int64_t distance = 0;
    for (; table.size() >= 2 && (offset -= table[0]) >= 0; table = table.subspan(2))
        distance += static_cast<std::int8_t>(table[1]);
    return distance;
}

std::int64_t distance_by_ranges(Table table, std::int64_t offset) {
    constexpr std::uint8_t kNoLine = 0x80;
    for (std::int64_t distance = 0; table.size() >= 2; table = table.subspan(2)) {
        if (table[1] != kNoLine) distance += static_cast<std::int8_t>(table[1]);
        offset -= table[0];
        if (offset < 0) return table[1] == kNoLine ? 0 : distance;
    }
    return 0;
}

/// Each byte has six bits of the number, the lowest first, and a seventh if more follow. The number ends in its sign.
std::int64_t signed_number(Table bytes) {
    std::int64_t number = 0;
    for (std::size_t i = 0; i < bytes.size() && i < 6; ++i) {
        number |= std::int64_t{bytes[i] & 0x3f} << 6 * i;
        if ((bytes[i] & 0x40) == 0) break;
    }
    return (number & 1) != 0 ? -(number >> 1) : number >> 1;
}

/// Only an entry's first byte has the highest bit set. Four bits of it give the form, and three the length.
std::int64_t distance_by_locations(Table table, std::int64_t offset) {
    enum Form : std::uint8_t { kSameLine = 10, kNoColumns = 13, kNoLine = 15 };
    std::int64_t distance = 0;
    for (std::size_t at = 0; at < table.size(); ++at) {
        if ((table[at] & 0x80) == 0) continue;
        const int form = table[at] >> 3 & 15;
        if (form > kSameLine && form != kNoLine)
            distance += form < kNoColumns ? form - kSameLine : signed_number(table.subspan(at + 1));
        offset -= std::int64_t{2} * ((table[at] & 7) + 1);
        if (offset < 0) return form == kNoLine ? 0 : distance;
    }
    return 0;
}

}  // namespace

int line_at(LineFormat format, Table table, int first_line, std::int64_t offset) {
    const auto distance = format == LineFormat::kStarts   ? distance_by_starts
                          : format == LineFormat::kRanges ? distance_by_ranges
                                                          : distance_by_locations;
    const std::int64_t line = first_line + (offset < 0 ? 0 : distance(table, offset));
    return line > 0 && line <= std::numeric_limits<int>::max() ? static_cast<int>(line) : first_line;
}

}  // namespace memplace::site::python
