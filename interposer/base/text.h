// Builds text without stdio or allocation. Safe anywhere.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "policy/base/units.h"

namespace memplace {

/// Streams as the description of an error number.
struct Cause {
    int error;
};

/// Streams as `parts / whole`, with a decimal for each zero of `whole`, which is a power of ten.
struct Decimal {
    std::uint64_t parts;
    std::uint64_t whole;
};

/// What does not fit is dropped, and `overflowed` says so.
template <std::size_t kCapacity>
class Text {
public:
    Text() { letters_[0] = '\0'; }

    Text& operator<<(std::string_view text) {
        const std::size_t count = std::min(text.size(), kCapacity - size_);
        overflowed_ |= count < text.size();
        std::copy_n(text.begin(), count, letters_.data() + size_);
        size_ += count;
        letters_[size_] = '\0';
        return *this;
    }
    Text& operator<<(char letter) { return *this << std::string_view(&letter, 1); }
    template <typename Unit>
    Text& operator<<(Quantity<Unit> quantity) {
        return *this << std::uint64_t{quantity};
    }
    Text& operator<<(std::integral auto number) {
        std::array<char, 24> digits;
        const auto size =
            static_cast<std::size_t>(std::to_chars(digits.begin(), digits.end(), number).ptr - digits.data());
        return *this << std::string_view(digits.data(), std::min(size, digits.size()));  // or GCC fears an overflow
    }
    Text& operator<<(Decimal number) {
        *this << number.parts / number.whole << '.';
        for (std::uint64_t place = number.whole / 10; place > 0; place /= 10) *this << number.parts / place % 10;
        return *this;
    }
    Text& operator<<(Cause cause) {
#if __GLIBC_PREREQ(2, 32)
        const char* description = strerrordesc_np(cause.error);  // strerror may allocate, to translate
        if (description != nullptr) return *this << description;
#endif
        return *this << "error " << cause.error;
    }

    void truncate(std::size_t size) {
        letters_[size_ = std::min(size, size_)] = '\0';
        overflowed_ = false;
    }
    std::string_view view() const { return {letters_.data(), size_}; }
    const char* c_str() const { return letters_.data(); }
    bool overflowed() const { return overflowed_; }

private:
    std::size_t size_ = 0;
    bool overflowed_ = false;
    std::array<char, kCapacity + 1> letters_;
};

using Path = Text<PATH_MAX>;

}  // namespace memplace
