// Shows on stderr how far the tuning has come: one line that is redrawn on a terminal, else a line for each run.
#pragma once

#include <chrono>
#include <string>

#include "tools/tune/race.h"

namespace memplace::tune {

class Progress {
public:
    explicit Progress(double budget_seconds);

    double seconds_left() const;

    /// `done` is the part of the planned runs that has ended, from 0 to 1.
    void running(const std::string& what, double done) const;
    void ended(const std::string& what, const Lap& lap) const;
    /// Makes way for other output.
    void clear() const;

private:
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
    double budget_;
    bool on_terminal_;
};

}  // namespace memplace::tune
