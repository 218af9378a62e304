// Takes fields from a file that may be damaged. For the files of this module only.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>

#include "policy/base/units.h"

namespace memplace::read {

// Far beyond any real run, yet small enough that sums and shifts cannot overflow.
inline constexpr double kMostOfAnything = 1e30;
inline constexpr Nanoseconds kLatestTime = Nanoseconds{1} << 62;

/// Says what is wrong with a file. Parser::add adds the file's name.
struct Damage {
    const char* what;
};

inline void require(bool holds, const char* otherwise) {
    if (!holds) throw Damage{otherwise};
}

inline void require_amounts(std::span<const double> values) {
    const auto is_amount = [](double value) { return value >= 0 && value <= kMostOfAnything; };  // false for NaN
    require(std::ranges::all_of(values, is_amount), "a count is out of range");
}

inline void require_amounts(std::initializer_list<double> values) {
    require_amounts(std::span(values));
}

/// A level rises and falls by fractional weights, so rounding can leave it just under zero.
inline double level(double value) {
    require_amounts({value < 0 ? -value : value});
    return std::max(value, 0.0);
}

template <typename Layout>
Layout take(std::string_view bytes, const char* otherwise) {
    require(bytes.size() >= sizeof(Layout), otherwise);
    Layout layout;
    bytes.copy(reinterpret_cast<char*>(&layout), sizeof layout);
    return layout;
}

/// For a record that has grown. What an earlier file lacks of it keeps its default.
template <typename Layout>
Layout take_grown(std::string_view bytes, const char* otherwise) {
    require(bytes.size() >= Layout::kFirstSize, otherwise);
    Layout layout;
    bytes.copy(reinterpret_cast<char*>(&layout), sizeof layout);
    return layout;
}

inline std::string padded_text(std::span<const char> field) {
    return {field.begin(), std::ranges::find(field, '\0')};
}

}  // namespace memplace::read
