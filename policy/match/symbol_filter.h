// Quick tests on mangled symbols, which spare demangling most of them. Safe anywhere, inside malloc too.
#pragma once

#include <algorithm>
#include <string_view>

namespace memplace::match {

/// Whether the compiler has split this code off a function, so that entering it is no call of that function.
inline bool is_fragment(std::string_view symbol) {
    const auto suffixes = {".cold", ".part.", "._omp_fn.", ".omp_outlined", ".resolver"};
    return std::ranges::any_of(suffixes, [&](const char* suffix) { return symbol.find(suffix) != symbol.npos; });
}

/// A word of a function's name stands in its symbol as it is, letter case aside.
class SymbolFilter {
public:
    explicit SymbolFilter(std::string_view pattern) {
        const auto spelled_otherwise = {"operator", "std::", "lambda", "anonymous"};
        if (std::ranges::any_of(spelled_otherwise,
                                [&](const char* word) { return pattern.find(word) != pattern.npos; }))
            return;
        const auto* const end = std::ranges::find(pattern, '<');  // types are spelled otherwise too
        for (const auto* from = pattern.begin(); from != end;) {
            const auto* const to = std::find_if_not(from, end, is_in_word);
            if (static_cast<std::size_t>(to - from) > word_.size()) word_ = {from, to};
            from = to == end ? end : to + 1;
        }
    }

    /// False only if the pattern cannot match the function.
    bool may_match(std::string_view symbol) const {
        const auto alike = [](char one, char other) { return (one | 0x20) == (other | 0x20); };
        return word_.empty() || !std::ranges::search(symbol, word_, alike).empty();
    }

private:
    static bool is_in_word(char letter) {
        return letter == '_' || (letter >= '0' && letter <= '9') || ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z');
    }

    std::string_view word_;
};

}  // namespace memplace::match
