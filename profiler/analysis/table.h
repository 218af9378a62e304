// Lays text out in columns, for a terminal.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace memplace::analysis {

/// Columns as wide as their cells.
class Table {
public:
    /// The first `numbers` columns stand to the right, and the rest to the left.
    explicit Table(std::vector<std::string> headings, std::size_t numbers = 0)
        : rows_{std::move(headings)}, numbers_(numbers) {}

    /// Cells that are left off are empty. Widths count bytes, so text that may not be ASCII goes last.
    void add(std::vector<std::string> cells) { rows_.push_back(std::move(cells)); }
    /// Printable, with `prefix` before each line.
    std::string text(const std::string& prefix = "") const;

private:
    std::vector<std::vector<std::string>> rows_;
    std::size_t numbers_;
};

}  // namespace memplace::analysis
