// What the summary says of budgets and of the four spaces of DRAM.
#pragma once

#include <atomic>

#include "interposer/summary/json_writer.h"
#include "policy/plan/plan.h"

namespace memplace::runtime {

class Ledger;

/// A rule's plan::Holdings, added up over processes.
struct HoldingTotals {
    std::atomic<Bytes> space;
    std::atomic<Bytes> spilled;
    std::atomic<Bytes> in_directory;
    std::atomic<Bytes> moved_out;
    std::atomic<Bytes> moved_in;
    std::atomic<Bytes> first_iteration;
};

struct SpaceTotals {
    std::atomic<Bytes> dram_share;  ///< of one process
    std::atomic<Bytes> migration_space;
    std::atomic<Bytes> migration_use;
};

/// Both write members of an object, each after a comma.
void write_spaces(JsonWriter& json, const plan::Plan& plan, const Ledger& ledger);
void write_holdings(JsonWriter& json, const plan::Plan& plan, const Ledger& ledger, std::size_t rule);

}  // namespace memplace::runtime
