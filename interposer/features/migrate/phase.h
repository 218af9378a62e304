// Decides whether migration pays in one phase of the program, and how many helper threads it needs. The caller
// serialises its use.
#pragma once

#include <optional>

#include "interposer/job/migration_report.h"
#include "interposer/observe/pace/pace.h"

namespace memplace::migrate {

/// What the phases of a process have in common.
struct Conditions {
    Bytes space = 0;
    /// All but the interval's compute time. `copy` is empty until moves have been timed.
    model::MigrationPhase model;
    unsigned fixed_helpers = 0;
};

class Phase {
public:
    /// Without a name, a phase is the code that uses the data: a loop, or several that lie side by side.
    bool adopts(pace::Phase named_phase, Range code);
    void begin(std::size_t number, pace::Phase named_phase, Range code);

    /// A visit that repeats an earlier one has begun.
    void note_use(Bytes size, bool foreseen, bool in_time, const Conditions& conditions);
    /// Such a visit has ended, after the time that its thread took for its part of an interval.
    void note_pace(Bytes size, Nanoseconds duration, const Conditions& conditions);
    void note_bandwidth(double bandwidth);

    bool is_served() const { return migrate::is_served(report_.verdict); }
    unsigned helpers() const { return report_.choice.helpers; }
    const PhaseReport& report() const { return report_; }

private:
    /// A mean that weighs about the last two migration spaces' worth of bytes.
    struct RecentMean {
        void add(double sample, Bytes size, Bytes space);

        double value = 0;
        Bytes weight = 0;
    };

    bool consult_model(const Conditions& conditions);
    void judge(const Conditions& conditions);

    pace::Phase named_phase_ = 0;
    Range code_;
    PhaseReport report_{};
    RecentMean foreseen_;
    RecentMean in_time_;
    RecentMean intervals_a_second_;  ///< the mean of the rate, on which one long wait has little effect
    std::optional<double> bandwidth_;
    Bytes pause_ = 0;  ///< how much the phase is still to use before moves get another try
    unsigned pauses_ = 0;
    unsigned most_helpers_ = 1;
};

}  // namespace memplace::migrate
