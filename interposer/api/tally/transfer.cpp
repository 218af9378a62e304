#include "interposer/api/tally/transfer.h"

#include <fcntl.h>

#include <vector>

#include "interposer/api/tally/file.h"

namespace memplace::tally {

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
