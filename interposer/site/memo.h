// One thread's recent stack walks. It takes no lock and never allocates.
//
// A walk is a function of where it starts and of the stack words that it reads. So an entry keeps those words, and if
// they all still hold, walking again would find the same site. They are compared in the order in which they were read:
// each is then known to lie in a live frame.
#pragma once

#include <array>
#include <cstdint>

#include "interposer/site/caller.h"
#include "interposer/site/site.h"

namespace memplace::site {

/// The words that one walk depended on.
struct Trace {
    struct Word {
        bool holds() const { return *address == value; }

        const Address* address;
        Address value;
    };

    /// False if there is no room left.
    bool add(Word word) {
        if (count + 1 == words.size()) return false;
        words[count++] = word;
        return true;
    }

    /// Ends the list with a word that never holds, which spares `holds` a test of the count for each of the others.
    void close() {
        static constexpr Address kZero = 0;
        words[count] = {&kZero, 1};
    }

    /// Leaves only the words that lead to the innermost `depth` frames.
    void shorten(std::uint32_t depth) {
        count = count_at_frame[depth - 1];
        close();
    }

    [[gnu::always_inline]] bool holds() const {
#pragma GCC unroll 64
        for (std::uint32_t i = 0; i < words.size(); ++i) {
            if (!words[i].holds()) return i == count;
        }
        return false;
    }

    std::uint32_t count;
    Address base_mask;  ///< all ones if the walk depended on the frame pointer that it started with, or else 0
    std::array<Word, 2 * kSiteDepth + 4> words;
    std::array<std::uint8_t, kSiteDepth> count_at_frame;
};

/// All zeroes is an empty memo.
class Memo {
public:
    struct Entry {
        Address code;
        Address stack;
        Address base;
        std::uint64_t epoch;  ///< of the loaded modules
        const Site* site;
        Trace trace;
    };

    [[gnu::always_inline]] const Site* find(const Caller& caller, std::uint64_t epoch) const {
        const Entry* entry = &entries_[caller.hash(kSlotBits)];
        asm("" : "+r"(entry));  // else the compiler works the address out anew for each member
        if (entry->code != caller.code || entry->stack != caller.stack || entry->epoch != epoch) [[unlikely]]
            return nullptr;
        if (((entry->base ^ caller.base) & entry->trace.base_mask) != 0) [[unlikely]]
            return nullptr;
        if (!entry->trace.holds()) [[unlikely]]
            return nullptr;
        if (entry->site == nullptr) __builtin_unreachable();
        return entry->site;
    }

    Entry& entry_for(const Caller& caller) { return entries_[caller.hash(kSlotBits)]; }

private:
    static constexpr unsigned kSlotBits = 7;

    std::array<Entry, 1U << kSlotBits> entries_;
};

}  // namespace memplace::site
