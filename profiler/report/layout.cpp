#include "profiler/report/layout.h"

#include <algorithm>
#include <array>
#include <cstdio>

#include "profiler/analysis/wording.h"

namespace memplace::report {

std::string fixed(double value, int digits) {
    std::array<char, 64> text{};
    std::snprintf(text.data(), text.size(), "%.*f", digits, value);
    return text.data();
}

std::string percent(double share) {
    return fixed(100 * share, share > 0 && share < 0.0995 ? 1 : 0) + '%';
}

std::string Table::text(const std::string& prefix) const {
    std::vector<std::size_t> widths;
    for (const auto& row : rows_) {
        widths.resize(std::max(widths.size(), row.size()));
        for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
    }
    std::string lines;
    for (const auto& row : rows_) {
        std::string line = prefix;
        for (std::size_t i = 0; i < row.size(); ++i) {
            const std::string padding(widths[i] - row[i].size(), ' ');
            line.append(i < numbers_ ? padding : "").append(row[i]).append(i < numbers_ ? "" : padding) += "  ";
        }
        line.erase(line.find_last_not_of(' ') + 1);
        lines.append(analysis::printable(line)) += '\n';
    }
    return lines;
}

}  // namespace memplace::report
