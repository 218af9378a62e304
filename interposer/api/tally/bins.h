// The bins as a compute rank sees them, wherever they are held. Arguments are already checked.
// add() and read() may run on concurrency() threads at once. The other calls are collective, and have the object alone.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "interposer/api/tally/formats.h"
#include "interposer/api/tally/group.h"
#include "interposer/api/tally/layout.h"
#include "interposer/api/tally/shared_buffers.h"
#include "interposer/api/tally/store.h"

namespace memplace::tally {

class Bins {
public:
    virtual ~Bins() = default;

    virtual std::size_t concurrency() const = 0;

    // `batches` is how many have ended.
    virtual void add(std::int64_t batches, std::int64_t first, std::span<const double> scores) = 0;
    virtual void read(std::int64_t batches, std::int64_t first, std::span<Sums> sums) = 0;

    virtual void end_batch() = 0;
    // May throw on some ranks only. The ranks' checksums add up to the file's.
    virtual Checksum take_part(const Transfer& transfer) = 0;
    virtual void close() = 0;
};

// Every rank holds all bins, and a batch ends in a reduction.
std::unique_ptr<Bins> local_bins(const Group& compute, const Settings& settings);

// The bins are on `servers`, which are ranks of `world`.
std::unique_ptr<Bins> remote_bins(const Group& compute, const Group& world, const SharedBuffers& shared,
                                  const std::vector<int>& servers, const Settings& settings);

}  // namespace memplace::tally
