// Writes and loads a whole tally. Compute rank 0 sees to the file and its header, and the ranks that hold bins to their
// own parts. Every call is collective, and fails on all ranks or on none.
#pragma once

#include <cstdint>
#include <string>

#include "interposer/api/tally/bins.h"
#include "interposer/api/tally/group.h"

namespace memplace::tally {

class Archive {
public:
    Archive(const Group& compute, Bins& bins, std::int64_t bin_count)
        : compute_(compute), bins_(bins), bin_count_(bin_count) {}

    void write_results(const std::string& path, std::int64_t batches);
    void write_checkpoint(const std::string& path, std::int64_t batches);
    // Into empty bins, which stay empty if it throws. Returns the number of batches.
    std::int64_t load_checkpoint(const std::string& path);

private:
    void on_leader(const std::function<void()>& step) const;
    Checksum everywhere(const Transfer& transfer);
    void replace(Transfer transfer, const std::function<Header(Checksum)>& header);

    const Group& compute_;
    Bins& bins_;
    std::int64_t bin_count_;
};

}  // namespace memplace::tally
