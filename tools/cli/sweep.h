// Parameter sweeps for the cost models: the values that a flag lists, and the table of results.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace memplace::cli {

/// Numbers between commas. "240..1920" doubles from one end to the other. Errors name `flag`.
std::vector<double> parse_sweep(std::string_view flag, std::string_view text);

struct Figure {
    enum class Unit { kPlain, kFraction, kTruth, kWord };

    std::string name;
    double value;
    Unit unit = Unit::kPlain;  ///< text shows a fraction as a percentage
    std::string_view word;     ///< in place of the value, with kWord; it needs no quoting or escapes
};

/// One point of a sweep. All points of a sweep have the same names, in the same order.
using Point = std::vector<Figure>;

/// `format` is text, csv or json. JSON has a lone point's figures at its top level, and several under "points".
std::string format_sweep(const std::vector<Point>& points, std::string_view format);

}  // namespace memplace::cli
