// One rank's share of writing or reading a tally's file.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "interposer/api/tally/formats.h"
#include "interposer/api/tally/partition.h"
#include "interposer/api/tally/store.h"

namespace memplace::tally {

struct Transfer {
    enum class Kind { kWriteResults, kWriteCheckpoint, kLoadCheckpoint, kUndoLoad };

    Kind kind;
    std::int64_t batches;
    std::string path;  // of a file that exists

    bool writes() const { return kind == Kind::kWriteResults || kind == Kind::kWriteCheckpoint; }
};

// What it writes is on disk when it returns. Gives the pieces' checksum, for a checkpoint.
Checksum carry_out(const Transfer& transfer, Store& store, std::span<const Piece> pieces);

}  // namespace memplace::tally
