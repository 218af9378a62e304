// Estimates how much of its first tier a rule will soon need again, though it may hold less just now. Lending that to a
// later rule would only make pages move out and back. Pure logic; the caller serialises its use.
#pragma once

#include <algorithm>

#include "policy/base/units.h"

namespace memplace::budget {

class Claim {
public:
    /// The most that the rule has held in this period and the one before.
    Bytes bytes() const { return std::max(recent_, earlier_); }
    /// Whether the rule has had to take back room that it had given up.
    bool recurs() const { return recurs_; }

    void note(Bytes held, bool others_made_room) {
        if (others_made_room && held <= most_ever_) {
            recurs_ = true;
            if (held > bytes() && !has_lengthened_) period_ *= 2;  // the claim lapsed too soon
            has_lengthened_ |= held > bytes();
        }
        recent_ = std::max(recent_, held);
        most_ever_ = std::max(most_ever_, held);
    }

    void age(Bytes held, Nanoseconds now) {
        if (is_lasting_ || now - since_ < period_) return;
        earlier_ = recent_;
        recent_ = held;
        since_ = now;
        has_lengthened_ = false;
    }

    /// Forgets the past, and only grows from now on.
    void make_lasting(Bytes held) {
        earlier_ = recent_ = held;
        is_lasting_ = true;
    }

private:
    Bytes recent_ = 0;
    Bytes earlier_ = 0;
    Bytes most_ever_ = 0;
    Nanoseconds since_ = 0;
    Nanoseconds period_ = kSecond;
    bool recurs_ = false;
    bool has_lengthened_ = false;
    bool is_lasting_ = false;
};

}  // namespace memplace::budget
