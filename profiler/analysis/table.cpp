#include "profiler/analysis/table.h"

#include <algorithm>

#include "profiler/analysis/wording.h"

namespace memplace::analysis {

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
        lines.append(printable(line)) += '\n';
    }
    return lines;
}

}  // namespace memplace::analysis
