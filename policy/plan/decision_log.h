// What `place = "auto"` has decided, in order. It lies in zeroed memory that several processes may share. Any thread of
// any of them may use it; it has no lock.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "policy/base/site_id.h"
#include "policy/base/units.h"

namespace memplace::plan {

/// Its texts end in a NUL.
struct Decision {
    /// An object's tier is decided apart from how it lies on the nodes of that tier.
    static bool is_tier(std::string_view place) { return place == "hbm" || place == "dram" || place == "pm"; }

    Nanoseconds time;  ///< since the process started
    SiteId site;
    Bytes bytes;  ///< of the site's objects that samples have met
    std::uint32_t rule;
    std::int32_t process;
    std::uint8_t source;           ///< a Source
    bool has_hoard;                ///< the site's small blocks are among its objects
    std::array<char, 128> object;  ///< a function, a module and offset, a variable or a file
    std::array<char, 16> place;
    std::array<char, 192> why;
};

class DecisionLog {
public:
    /// A full log drops it.
    void add(const Decision& decision) {
        const std::uint32_t index = count_++;
        if (index >= entries_.size()) return;
        entries_[index].decision = decision;
        entries_[index].is_whole.store(true, std::memory_order_release);
    }

    void for_each(const auto& each) const {
        for (std::size_t index = 0; index < std::min<std::size_t>(count_, entries_.size()); ++index) {
            if (entries_[index].is_whole.load(std::memory_order_acquire)) each(entries_[index].decision);
        }
    }

    std::size_t dropped() const { return std::max<std::size_t>(count_, entries_.size()) - entries_.size(); }

private:
    struct Entry {
        std::atomic<bool> is_whole;
        Decision decision;
    };

    std::atomic<std::uint32_t> count_;
    std::array<Entry, 512> entries_;
};

}  // namespace memplace::plan
