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
    static constexpr std::uint32_t kGroup = 4;

    /// False if there is no room left.
    bool add(Word word) {
        if (count == words.size()) return false;
        // The rest of the group repeats it, so that `holds` can take whole groups.
        for (std::uint32_t i = count++; i < round_up(count, kGroup); ++i) words[i] = word;
        return true;
    }

    bool holds() const {
        for (const Word* word = words.data(); word < words.data() + count; word += kGroup) {
            if (!word[0].holds() || !word[1].holds() || !word[2].holds() || !word[3].holds()) return false;
        }
        return true;
    }

    std::uint32_t count;
    bool uses_base;  ///< the walk depended on the frame pointer that it started with
    std::array<Word, 2 * kSiteDepth + 2 * kGroup> words;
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
        const Entry& entry = entries_[slot_of(caller)];
        const bool holds = entry.code == caller.code && entry.stack == caller.stack && entry.epoch == epoch &&
                           (!entry.trace.uses_base || entry.base == caller.base) && entry.trace.holds();
        return holds ? entry.site : nullptr;
    }

    Entry& entry_for(const Caller& caller) { return entries_[slot_of(caller)]; }

private:
    static constexpr unsigned kSlotBits = 7;
    static std::uint32_t slot_of(const Caller& caller) {
        return static_cast<std::uint32_t>(caller.code + caller.stack) * 0x9e3779b1U >> (32 - kSlotBits);
    }

    std::array<Entry, 1U << kSlotBits> entries_;
};

}  // namespace memplace::site
