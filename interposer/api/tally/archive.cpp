#include "interposer/api/tally/archive.h"

#include <cinttypes>
#include <optional>

#include "interposer/api/tally/error.h"
#include "interposer/api/tally/file.h"

namespace memplace::tally {

void Archive::write_results(const std::string& path, std::int64_t batches) {
    replace({Transfer::Kind::kWriteResults, batches, path}, [&](Checksum) { return results_header(bin_count_); });
}

void Archive::write_checkpoint(const std::string& path, std::int64_t batches) {
    replace({Transfer::Kind::kWriteCheckpoint, batches, path},
            [&](Checksum checksum) { return checkpoint_header({bin_count_, batches, checksum}); });
}

std::int64_t Archive::load_checkpoint(const std::string& path) {
    Checkpoint checkpoint{};
    on_leader([&] {
        checkpoint = read_checkpoint_header(path);
        if (checkpoint.bins == bin_count_) return;
        fail(Status::kFileError, "%s holds %" PRId64 " bins, and this tally has %" PRId64, path.c_str(),
             checkpoint.bins, bin_count_);
    });
    compute_.broadcast(bytes_of(checkpoint), 0);
    try {
        if (everywhere({Transfer::Kind::kLoadCheckpoint, checkpoint.batches, path}) != checkpoint.checksum) {
            fail(Status::kFileError, "%s is damaged: its checksum is wrong", path.c_str());
        }
    } catch (const Error&) {
        everywhere({Transfer::Kind::kUndoLoad, 0, path});
        throw;
    }
    return checkpoint.batches;
}

void Archive::on_leader(const std::function<void()>& step) const {
    compute_.together([&] {
        if (compute_.rank() == 0) step();
    });
}

Checksum Archive::everywhere(const Transfer& transfer) {
    Checksum checksum = 0;
    compute_.together([&] { checksum = bins_.take_part(transfer); });
    compute_.reduce(&checksum, 1, MPI_UINT64_T, MPI_SUM);
    return checksum;
}

// The header goes in last, so what a crash leaves behind is never taken for a whole file.
void Archive::replace(Transfer transfer, const std::function<Header(Checksum)>& header) {
    std::optional<Draft> draft;
    on_leader([&] { transfer.path = draft.emplace(transfer.path).path(); });
    compute_.broadcast(transfer.path, 0);
    const Checksum checksum = everywhere(transfer);
    on_leader([&] { draft->commit(header(checksum)); });
}

}  // namespace memplace::tally
