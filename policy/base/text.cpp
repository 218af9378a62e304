#include "policy/base/text.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cinttypes>
#include <cstdio>
#include <numeric>
#include <span>

#include "policy/base/error.h"

namespace memplace {
namespace {

struct Unit {
    std::string_view name;
    std::uint64_t factor;
};

constexpr auto kBinaryUnits =
    std::to_array<Unit>({{"B", 1}, {"KiB", kKiB}, {"MiB", kMiB}, {"GiB", kGiB}, {"TiB", kTiB}});
constexpr auto kOtherSizeUnits = std::to_array<Unit>({{"", 1},
                                                      {"byte", 1},
                                                      {"bytes", 1},
                                                      {"Ki", kKiB},
                                                      {"Mi", kMiB},
                                                      {"Gi", kGiB},
                                                      {"Ti", kTiB},
                                                      {"K", kKiB},
                                                      {"M", kMiB},
                                                      {"G", kGiB},
                                                      {"T", kTiB},
                                                      {"kB", 1'000},
                                                      {"MB", 1'000'000},
                                                      {"GB", 1'000'000'000},
                                                      {"TB", 1'000'000'000'000}});
constexpr auto kTimeUnits = std::to_array<Unit>(
    {{"ns", 1}, {"us", 1'000}, {"ms", kMillisecond}, {"s", kSecond}, {"min", 60 * kSecond}, {"h", 3'600 * kSecond}});
constexpr auto kOtherTimeUnits = std::to_array<Unit>(
    {{"\u00b5s", 1'000}, {"msec", kMillisecond}, {"sec", kSecond}, {"second", kSecond}, {"seconds", kSecond}});

/// Reads a number and a unit. Errors name `what` it is, and suggest only the `usual` units.
std::uint64_t parse_quantity(std::string_view text, const std::string& what, std::span<const Unit> usual,
                             std::span<const Unit> others) {
    const std::string problem = in_quotes(text) + " is not a " + what;
    std::string rest(trim(text));
    std::erase(rest, '_');
    if (rest.starts_with('-') || rest.starts_with("\u2212"))
        throw InputError(problem + ": it is negative; write it without the minus sign");
    if (rest.find(',') != std::string::npos) {
        throw InputError(problem + ": write it without a comma, and with a point for fractions");
    }
    double number = 0;
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), number);
    if (error == std::errc::result_out_of_range) throw InputError(problem + ": it is too large or too small");
    if (error != std::errc() || std::isalpha(static_cast<unsigned char>(rest[0])) != 0) {
        throw InputError(problem + ": expected a number and a unit, such as \"64 " + std::string(usual[2].name) + '"');
    }
    const std::string_view unit_name = trim(std::string_view(rest).substr(static_cast<std::size_t>(end - rest.data())));
    for (const auto units : {usual, others}) {
        for (const Unit& unit : units) {
            if (lower_case(unit.name) != lower_case(unit_name)) continue;
            // "1.000" may be meant as a thousand.
            if (unit.factor == 1 && rest.find('.') != std::string::npos && number < 1000)
                throw InputError(problem + ": write a whole number without a point, or give a larger unit");
            const double value = number * static_cast<double>(unit.factor) + 0.5;
            if (value >= 0x1p63) throw InputError(problem + ": it is too large");
            return static_cast<std::uint64_t>(value);
        }
    }
    std::vector<std::string> names;
    for (const Unit& unit : usual) names.emplace_back(unit.name);
    throw InputError(problem + (unit_name.empty() ? ": it needs a unit" : ": unknown unit " + in_quotes(unit_name)) +
                     suggest(unit_name, names));
}

std::string format_quantity(std::uint64_t value, std::span<const Unit> units) {
    const Unit* unit = &units.front();
    for (const Unit& larger : units) {
        if (value >= larger.factor) unit = &larger;
    }
    const double number = static_cast<double>(value) / static_cast<double>(unit->factor);
    const int decimals = unit->factor == 1 || number >= 99.95 ? 0 : number >= 9.995 ? 1 : 2;
    std::array<char, 32> digits{};
    std::snprintf(digits.data(), digits.size(), "%.*f ", decimals, number);
    return digits.data() + std::string(unit->name);
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : from) {
        std::size_t diagonal = row[0]++;
        for (std::size_t i = 1; i < row.size(); ++i) {
            const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
            diagonal = row[i];
            row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
        }
    }
    return row.back();
}

}  // namespace

Bytes parse_bytes(std::string_view text) {
    return parse_quantity(text, "size", kBinaryUnits, kOtherSizeUnits);
}
std::string format_bytes(Bytes bytes) {
    return format_quantity(bytes, kBinaryUnits);
}

std::string toml_size(Bytes bytes) {
    for (const auto& [unit, name] : {std::pair(kGiB, " GiB"), std::pair(kMiB, " MiB"), std::pair(kKiB, " KiB")}) {
        if (bytes > 0 && bytes % unit == 0) return in_quotes(std::to_string(bytes / unit) + name);
    }
    return std::to_string(bytes);
}

Nanoseconds parse_duration(std::string_view text) {
    return parse_quantity(text, "duration", kTimeUnits, kOtherTimeUnits);
}
std::string format_duration(Nanoseconds duration) {
    return format_quantity(duration, kTimeUnits);
}

std::vector<Interval> parse_intervals(std::string_view text) {
    std::vector<Interval> intervals;
    for (const std::string_view item : split(text, ',')) {
        const std::size_t dash = item.find('-');
        const std::string_view last = dash == std::string_view::npos ? item : item.substr(dash + 1);
        Interval interval;
        if (!parse_whole(trim(item.substr(0, dash)), interval.first) || !parse_whole(trim(last), interval.last)) {
            throw InputError(in_quotes(text) + " is not a list of numbers, such as \"0-3,8\"");
        }
        if (interval.first > interval.last) throw InputError("the range " + in_quotes(trim(item)) + " runs backwards");
        intervals.push_back(interval);
    }
    return intervals;
}

std::string format_numbers(const std::vector<unsigned>& numbers) {
    std::vector<std::string> runs;
    for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
        while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
        runs.push_back(std::to_string(numbers[first]));
        if (last != first) runs.back() += '-' + std::to_string(numbers[last]);
    }
    return join(runs, ",");
}

std::string format_nodes(const NodeSet& nodes) {
    std::vector<unsigned> numbers;
    for (const Node node : nodes) numbers.push_back(node);
    return format_numbers(numbers);
}

SiteId parse_site_id(std::string_view text) {
    std::uint64_t value = 0;
    if (trim(text).size() != 16 || !parse_whole(trim(text), value, 16)) {
        throw InputError(in_quotes(text) + " is not a site id: copy its 16 hexadecimal digits from a report");
    }
    return SiteId{value};
}

std::string format_site_id(SiteId id) {
    std::array<char, 17> digits{};
    std::snprintf(digits.data(), digits.size(), "%016" PRIx64, static_cast<std::uint64_t>(id));
    return digits.data();
}

std::string_view trim(std::string_view text) {
    // Text pasted from a web page or a word processor brings no-break spaces.
    constexpr auto kSpaces = std::to_array<std::string_view>({" ", "\t", "\r", "\n", "\u00a0", "\u202f"});
    for (std::size_t before = 0; before != text.size();) {
        before = text.size();
        for (const std::string_view space : kSpaces) {
            if (text.starts_with(space)) text.remove_prefix(space.size());
            if (text.ends_with(space)) text.remove_suffix(space.size());
        }
    }
    return text;
}

std::string lower_case(std::string_view text) {
    std::string lowered(text);
    for (char& letter : lowered) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return lowered;
}

std::string in_quotes(std::string_view text) {
    return '"' + std::string(text) + '"';
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
    std::string joined;
    for (const std::string& part : parts) {
        if (&part != &parts.front()) joined += separator;
        joined += part;
    }
    return joined;
}

std::vector<std::string> split(std::string_view text, char separator) {
    std::vector<std::string> parts(1);
    for (const char letter : text) {
        if (letter == separator) {
            parts.emplace_back();
        } else {
            parts.back() += letter;
        }
    }
    return parts;
}

std::string escaped(std::string_view text, std::string_view special, char mark) {
    std::string result;
    for (const char letter : text) {
        if (special.find(letter) != std::string_view::npos) result += mark;
        result += letter;
    }
    return result;
}

std::optional<std::string> closest(std::string_view word, const std::vector<std::string>& choices) {
    std::optional<std::string> best;
    std::size_t limit = std::min({word.size() / 3 + 2, std::size_t{4}, word.size()});
    for (const std::string& choice : choices) {
        if (choice.size() >= word.size() + limit || word.size() >= choice.size() + limit) continue;
        const std::size_t distance = edit_distance(lower_case(word), lower_case(choice));
        if (distance >= limit) continue;
        best = choice;
        limit = distance;
    }
    return best;
}

std::string suggest(std::string_view word, const std::vector<std::string>& choices) {
    const std::optional<std::string> meant = closest(word, choices);
    return meant ? "; did you mean " + in_quotes(*meant) + '?' : "; expected one of: " + join(choices, ", ");
}

}  // namespace memplace
