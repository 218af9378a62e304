// What this library does for the MPI preloads, which do the work: it lends them the plan, and reports their counts.
#pragma once

#include "policy/collectives/counts.h"
#include "policy/plan/collectives.h"

namespace memplace::runtime {

class JsonWriter;

/// The type of the exported function memplace_collectives_link. Both are null if we have no plan.
struct CollectivesLink {
    const plan::Collectives* plan;
    collectives::Counts* counts;
};

/// This process's calls. They are kept apart from the ledger, whose cache lines all ranks would fight over.
class CollectiveCalls {
public:
    collectives::Counts& counts() { return counts_; }

    /// Adds the calls since the last time to `total`. Returns whether there were any.
    bool publish(collectives::Counts& total);
    /// A forked child leaves its parent's calls to the parent.
    void forget();

private:
    collectives::Counts counts_;
    collectives::Counts published_;
};

/// To preload an MPI library is to ask for collectives. Only for our start, before the plan is obtained.
void notice_mpi_preloads();

/// If collectives were asked for without an MPI preload, starts the program over with them. Only for our constructor.
void bring_mpi_preloads(const plan::Collectives& plan, char** arguments);

/// The value of the summary's "collectives".
void write_collectives(JsonWriter& json, const collectives::Counts& counts);

}  // namespace memplace::runtime
