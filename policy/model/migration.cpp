#include "policy/model/migration.h"

#include <algorithm>

namespace memplace::model {
namespace {

double time_to_copy(double bytes, double bandwidth) {
    return bytes == 0 ? 0 : bytes / bandwidth;
}

/// Equation 5.
double peak_bandwidth(const MigrationPhase& phase) {
    return std::max(phase.peak.in, phase.peak.out);
}

/// What the helpers draw while they are busy.
double helper_bandwidth(const MigrationPhase& phase, unsigned helpers) {
    const CopyBandwidth& copy = phase.copy[helpers - 1];
    const double in = phase.data_in > 0 ? copy.in : 0;
    const double out = phase.data_out > 0 ? copy.out : 0;
    return phase.in_turn ? std::max(in, out) : in + out;
}

/// Equation 4.
bool leaves_bandwidth(const MigrationPhase& phase, unsigned helpers) {
    if (!phase.program_bandwidth || peak_bandwidth(phase) == 0) return true;
    return *phase.program_bandwidth + helper_bandwidth(phase, helpers) <= peak_bandwidth(phase) / phase.ranks;
}

unsigned program_threads(const MigrationPhase& phase) {
    return phase.program_threads == 0 ? phase.max_threads : std::min(phase.program_threads, phase.max_threads);
}

/// Equation 6.
unsigned most_helpers(const MigrationPhase& phase) {
    const unsigned with_fewest = std::max(phase.max_threads, kThreadsToSpare + 1) - kThreadsToSpare;
    return phase.max_threads - std::min(program_threads(phase), with_fewest);
}

}  // namespace

double copy_time(const MigrationPhase& phase, unsigned helpers) {
    const double in = time_to_copy(phase.data_in, phase.copy[helpers - 1].in);
    const double out = time_to_copy(phase.data_out, phase.copy[helpers - 1].out);
    return phase.in_turn ? in + out : std::max(in, out);
}

MigrationChoice choose_helpers(const MigrationPhase& phase) {
    MigrationChoice choice{.binding = Constraint::kOverlap,
                           .bandwidth_checked = phase.program_bandwidth && peak_bandwidth(phase) > 0};
    // More threads may copy more slowly, as they do into Optane, so every number is tried.
    for (unsigned helpers = 1; helpers <= phase.copy.size() && !choice.feasible; ++helpers) {
        const double time = copy_time(phase, helpers);
        const bool overlaps = time <= phase.compute_time;
        const Constraint broken = helpers > most_helpers(phase)       ? Constraint::kThreads
                                  : !leaves_bandwidth(phase, helpers) ? Constraint::kBandwidth
                                                                      : Constraint::kNone;
        if (broken != Constraint::kNone) {
            if (overlaps && choice.binding == Constraint::kOverlap) choice.binding = broken;
        } else if (choice.helpers == 0 || time < choice.copy_time) {
            choice.helpers = helpers;
            choice.copy_time = time;
            choice.feasible = overlaps;
        }
    }
    if (choice.feasible && choice.helpers == 1) choice.binding = Constraint::kNone;
    choice.compute_threads = std::min(program_threads(phase), phase.max_threads - choice.helpers);
    return choice;
}

std::string_view name_of(Constraint constraint) {
    switch (constraint) {
        case Constraint::kOverlap:
            return "overlap";
        case Constraint::kBandwidth:
            return "bandwidth";
        case Constraint::kThreads:
            return "threads";
        case Constraint::kNone:
            break;
    }
    return "none";
}

}  // namespace memplace::model
