// Tells whether memory can be read without a fault, and remembers the pages that could. Each thread has its own.
#pragma once

#include <array>

#include "interposer/os/memory.h"

namespace memplace::site {

/// All zeroes knows no page.
template <std::size_t kPages>
class ReadablePages {
public:
    [[gnu::always_inline]] bool has_word(Address word) {
        if (word % sizeof(Address) != 0) return false;
        const Address page = word >> kSmallestPageBits;
        Address& known = pages_[page % kPages];
        if (known != page + 1 && !os::is_readable(word)) return false;
        known = page + 1;
        return true;
    }

    /// Whether all `size` bytes from the aligned address `begin` can be read.
    [[gnu::always_inline]] bool has(Address begin, std::size_t size) {
        constexpr Address kPage = Address{1} << kSmallestPageBits;
        if (!has_word(begin)) return false;
        for (Address page = round_down(begin, kPage) + kPage; page - begin < size; page += kPage) {
            if (!has_word(page)) return false;
        }
        return true;
    }

private:
    static constexpr unsigned kSmallestPageBits = 12;

    std::array<Address, kPages> pages_;  ///< each page's number plus one
};

}  // namespace memplace::site
