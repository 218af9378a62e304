// Numbers and tables for a terminal.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace memplace::report {

/// With this many digits after the point.
std::string fixed(double value, int digits);
/// "42%" for 0.42, and "4.2%" or "0.4%" under a tenth.
std::string percent(double share);

/// Columns as wide as their cells.
class Table {
public:
    /// The first `numbers` columns stand to the right, and the rest to the left.
    Table(std::vector<std::string> headings, std::size_t numbers) : rows_{std::move(headings)}, numbers_(numbers) {}

    /// Cells that are left off are empty. Only the last column may hold more than ASCII.
    void add(std::vector<std::string> cells) { rows_.push_back(std::move(cells)); }
    /// Printable, with `prefix` before each line.
    std::string text(const std::string& prefix = "") const;

private:
    std::vector<std::vector<std::string>> rows_;
    std::size_t numbers_;
};

}  // namespace memplace::report
