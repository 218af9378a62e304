#include "interposer/site/python/line_table.h"

#include <gtest/gtest.h>

#include <vector>

namespace memplace::site::python {
namespace {

struct Compiled {
    LineFormat format;
    std::vector<std::uint8_t> table;
    std::vector<std::pair<int, int>> lines;  ///< offsets with their lines, as the module `dis` gives them
};

/// A call on line 1, and one from line 202 whose argument is on line 203, as 3.9, 3.10 and 3.12 compile them.
const std::vector<Compiled> kCompiled{
    {LineFormat::kStarts, {6, 127, 0, 74, 2, 1, 4, 255}, {{0, 1}, {4, 1}, {6, 202}, {8, 203}, {10, 203}, {12, 202}}},
    {LineFormat::kRanges,
     {6, 0, 0, 127, 2, 74, 4, 1, 8, 255},
     {{0, 1}, {4, 1}, {6, 202}, {8, 203}, {10, 203}, {12, 202}}},
    {LineFormat::kLocations,
     {240, 3, 1, 1, 1, 217, 0, 1, 132, 3, 241, 82, 6, 0, 1, 2, 217, 0, 1, 131, 3, 245, 3, 2, 1, 2},
     {{2, 1}, {14, 1}, {16, 202}, {20, 203}, {30, 203}, {32, 202}}}};

TEST(LineTable, AgreesWithPython) {
    for (const auto& [format, table, lines] : kCompiled) {
        for (const auto& [offset, line] : lines) EXPECT_EQ(line_at(format, table, 1, offset), line) << offset;
        EXPECT_EQ(line_at(format, table, 7, -2), 7);
    }
}

TEST(LineTable, OneThatIsCutShortStillGivesALine) {
    for (const auto& [format, table, lines] : kCompiled) {
        for (std::size_t size = 0; size < table.size(); ++size)
            EXPECT_GT(line_at(format, std::span(table).first(size), 1, lines.back().first), 0);
    }
}

}  // namespace
}  // namespace memplace::site::python
