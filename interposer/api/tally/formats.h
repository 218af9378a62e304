// The two files that a tally writes, and one rank's share of writing or reading them. Each is a header of kHeaderBytes
// and then two doubles for each bin, so neither depends on who held which bins. See docs/internals/tallies.md.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "interposer/api/tally/partition.h"
#include "interposer/api/tally/store.h"

namespace memplace::tally {

constexpr std::int64_t kHeaderBytes = 128;
using Header = std::array<std::byte, kHeaderBytes>;

constexpr std::int64_t file_offset(std::int64_t bin) {
    return kHeaderBytes + bin * std::int64_t{sizeof(Sums)};
}

// The checksums of a file's parts add up to that of the whole.
using Checksum = std::uint64_t;
Checksum checksum(std::int64_t first_bin, std::span<const Sums> sums);

struct Checkpoint {
    std::int64_t bins;
    std::int64_t batches;
    Checksum checksum;  // of the bins
};

Header results_header(std::int64_t bins);
Header checkpoint_header(const Checkpoint& checkpoint);

// Throws unless the file is a checkpoint of a known version, and has the length that its header implies.
Checkpoint read_checkpoint_header(const std::string& path);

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
