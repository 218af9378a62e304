#include "tools/cli/sweep.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdio>

#include "policy/base/error.h"
#include "policy/base/text.h"

namespace memplace::cli {
namespace {

double parse_sweep_number(std::string_view flag, std::string_view text) {
    text = trim(text);
    double number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(number)) {
        throw InputError(std::string(flag) + ": " + in_quotes(text) + " is not a number");
    }
    return number;
}

std::string print_number(const char* ending, int digits, double number) {
    std::array<char, 64> text;
    std::snprintf(text.data(), text.size(), "%.*g%s", digits, number, ending);
    return text.data();
}

std::string for_programs(const Figure& figure) {
    if (figure.unit == Figure::Unit::kWord) return std::string(figure.word);
    if (figure.unit == Figure::Unit::kTruth) return figure.value != 0 ? "true" : "false";
    return print_number("", 15, figure.value);
}

std::string for_people(const Figure& figure) {
    if (figure.unit == Figure::Unit::kFraction) return print_number("%", 4, 100 * figure.value);
    if (figure.unit != Figure::Unit::kPlain) return for_programs(figure);
    return print_number("", figure.value == std::floor(figure.value) ? 15 : 4, figure.value);
}

// A row of names, then a row for each point.
using Cells = std::vector<std::vector<std::string>>;

Cells to_cells(const std::vector<Point>& points, std::string (*show)(const Figure&)) {
    Cells rows(1);
    for (const Figure& figure : points.front()) rows.front().push_back(figure.name);
    for (const Point& point : points) {
        std::vector<std::string>& row = rows.emplace_back();
        for (const Figure& figure : point) row.push_back(show(figure));
    }
    return rows;
}

std::string join_rows(const Cells& rows, std::string_view separator) {
    std::string text;
    for (const auto& row : rows) text += join(row, separator) + '\n';
    return text;
}

std::string sweep_as_text(const std::vector<Point>& points) {
    Cells rows = to_cells(points, for_people);
    if (points.size() == 1) {  // it reads better down the page
        rows.clear();
        for (const Figure& figure : points.front()) rows.push_back({figure.name, for_people(figure)});
    }
    for (std::size_t column = 0; column < rows.front().size(); ++column) {
        std::size_t width = 0;
        for (const auto& row : rows) width = std::max(width, row[column].size());
        for (auto& row : rows) row[column].insert(0, width - row[column].size(), ' ');
    }
    return join_rows(rows, "  ");
}

std::string json_members(const Point& point) {
    std::vector<std::string> members;
    for (const Figure& figure : point) {
        const std::string value = for_programs(figure);
        members.push_back('"' + figure.name +
                          "\": " + (figure.unit == Figure::Unit::kWord ? '"' + value + '"' : value));
    }
    return join(members, ", ");
}

std::string sweep_as_json(const std::vector<Point>& points) {
    if (points.size() == 1) return "{\"version\": 1, " + json_members(points.front()) + "}\n";
    std::vector<std::string> objects;
    objects.reserve(points.size());
    for (const Point& point : points) objects.push_back("  {" + json_members(point) + '}');
    return "{\"version\": 1, \"points\": [\n" + join(objects, ",\n") + "\n]}\n";
}

}  // namespace

std::vector<double> parse_sweep(std::string_view flag, std::string_view text) {
    std::vector<double> values;
    for (const std::string_view item : split(text, ',')) {
        const std::size_t dots = item.find("..");
        values.push_back(parse_sweep_number(flag, item.substr(0, dots)));
        if (dots == std::string_view::npos) continue;
        const double last = parse_sweep_number(flag, item.substr(dots + 2));
        if (values.back() <= 0 || last < values.back()) {
            throw InputError(std::string(flag) + ": the range " + in_quotes(item) + " must start above 0 and rise");
        }
        while (values.back() < last) values.push_back(std::min(2 * values.back(), last));
    }
    return values;
}

std::string format_sweep(const std::vector<Point>& points, std::string_view format) {
    for (const Point& point : points) {
        for (const Figure& figure : point) {
            if (!std::isfinite(figure.value)) throw InputError(figure.name + " overflows: check the inputs' units");
        }
    }
    if (format == "json") return sweep_as_json(points);
    if (format == "csv") return join_rows(to_cells(points, for_programs), ",");
    return sweep_as_text(points);
}

}  // namespace memplace::cli
