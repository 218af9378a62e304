#include "interposer/api/tally/formats.h"

#include <fcntl.h>

#include <bit>
#include <cinttypes>
#include <cstring>
#include <vector>

#include "interposer/api/tally/error.h"
#include "interposer/api/tally/file.h"

namespace memplace::tally {
namespace {

static_assert(std::endian::native == std::endian::little, "both formats are little-endian, and written as in memory");

constexpr std::array<char, 8> kMagic = {'M', 'P', 'T', 'A', 'L', 'L', 'Y', '\n'};
constexpr std::uint64_t kVersion = 1;

struct StoredHeader {
    std::array<char, 8> magic;
    std::uint64_t version;
    std::int64_t bins;
    std::int64_t batches;
    Checksum checksum;  // of the bins and of `batches`
    std::array<std::byte, 88> unused;
};

// One word's share of a checksum. Any change to the word changes it.
Checksum mix(std::uint64_t position, std::uint64_t word) {
    constexpr std::uint64_t kOdd = 0x9e3779b97f4a7c15;
    const std::uint64_t product = (word + position * kOdd) * kOdd;
    return product ^ (product >> 32);
}

Checksum batches_checksum(std::int64_t batches) {
    return mix(0, static_cast<std::uint64_t>(batches));
}

}  // namespace

Checksum checksum(std::int64_t first_bin, std::span<const Sums> sums) {
    Checksum total = 0;
    auto position = static_cast<std::uint64_t>(2 * first_bin);
    for (const Sums& bin : sums) {
        total += mix(++position, std::bit_cast<std::uint64_t>(bin.sum));
        total += mix(++position, std::bit_cast<std::uint64_t>(bin.squares));
    }
    return total;
}

Header results_header(std::int64_t bins) {
    // NumPy's format 1.0: magic, version, the length of the rest, and a padded Python literal.
    std::string text = "\x93NUMPY";
    text += {1, 0, kHeaderBytes - 10, 0};
    text += "{'descr': [('mean', '<f8'), ('standard_error', '<f8')], 'fortran_order': False, 'shape': (";
    text += std::to_string(bins) + ",)}";
    text.resize(kHeaderBytes, ' ');
    text.back() = '\n';
    Header header;
    std::memcpy(header.data(), text.data(), header.size());
    return header;
}

Header checkpoint_header(const Checkpoint& checkpoint) {
    return std::bit_cast<Header>(StoredHeader{kMagic, kVersion, checkpoint.bins, checkpoint.batches,
                                              checkpoint.checksum + batches_checksum(checkpoint.batches)});
}

Checkpoint read_checkpoint_header(const std::string& path) {
    const File file(path, O_RDONLY);
    StoredHeader header{};
    if (file.size() >= kHeaderBytes) file.read(0, std::as_writable_bytes(std::span(&header, 1)));
    if (header.magic != kMagic) fail(Status::kFileError, "%s is not a tally checkpoint", path.c_str());
    if (header.version != kVersion) {
        fail(Status::kFileError, "%s has format version %" PRIu64 ", and this memplace reads up to %" PRIu64,
             path.c_str(), header.version, kVersion);
    }
    const std::int64_t bins_present = (file.size() - kHeaderBytes) / std::int64_t{sizeof(Sums)};
    if (bins_present != header.bins) {
        fail(Status::kFileError, "%s is damaged: it should hold %" PRId64 " bins, and holds %" PRId64, path.c_str(),
             header.bins, bins_present);
    }
    return {header.bins, header.batches, header.checksum - batches_checksum(header.batches)};
}

Checksum carry_out(const Transfer& transfer, Store& store, std::span<const Piece> pieces) {
    if (transfer.kind == Transfer::Kind::kUndoLoad) {
        store.clear_sums();
        return 0;
    }
    const File file(transfer.path, transfer.writes() ? O_WRONLY : O_RDONLY);
    Checksum total = 0;
    std::vector<Estimate> estimates;
    for (const Piece& piece : pieces) {
        store.fold(piece.slot, piece.count);
        const std::span<Sums> sums = store.sums(piece.slot, piece.count);
        const std::int64_t offset = file_offset(piece.bin);
        if (transfer.kind == Transfer::Kind::kWriteResults) {
            estimates.clear();
            for (const Sums& bin : sums) estimates.push_back(estimate(bin, transfer.batches));
            file.write(offset, std::as_bytes(std::span(estimates)));
            continue;
        }
        if (transfer.writes()) {
            file.write(offset, std::as_bytes(sums));
        } else {
            file.read(offset, std::as_writable_bytes(sums));
        }
        total += checksum(piece.bin, sums);
    }
    if (transfer.writes()) file.sync();
    return total;
}

}  // namespace memplace::tally
