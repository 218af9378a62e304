// What migration has done, for the summary. It lies in zeroed memory that the processes of one summary share.
#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <cstdint>

#include "interposer/base/text.h"
#include "policy/base/units.h"
#include "policy/model/migration.h"

namespace memplace::migrate {

enum class Verdict : std::uint8_t {
    kLearning,       ///< the phase has not come round again yet
    kMigrating,      ///< helpers work ahead of it
    kUnpredictable,  ///< its order differs from one time to the next
    kRuledOut,       ///< by the model
    kNotPaying,      ///< its data was seldom there in time
};

constexpr bool is_served(Verdict verdict) {
    return verdict == Verdict::kLearning || verdict == Verdict::kMigrating;
}

struct PhaseReport {
    Text<63> name;
    Verdict verdict;
    model::MigrationChoice choice;
    double foreseen;  ///< lately, as a share of its bytes
    Bytes used;       ///< in visits that repeat an earlier one
    Bytes in_time;    ///< of those, what was in the fast tier when it was first seen in use

    // What the model was given. The times are 0 until they are known.
    Bytes interval;
    double compute_time;
    CopyBandwidth one_helper;
    double program_bandwidth;
    unsigned max_threads;
    unsigned program_threads;
};

struct Report {
    // Of all the processes.
    std::atomic<Bytes> space;
    std::atomic<Bytes> brought;
    std::atomic<Bytes> returned;
    std::atomic<Bytes> refused;  ///< by the kernel, in either direction

    // Of the first process that has any.
    std::atomic<pid_t> phases_of;
    std::array<PhaseReport, 64> phases;
};

}  // namespace memplace::migrate
