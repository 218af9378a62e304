#include <algorithm>
#include <array>
#include <mutex>

#include "interposer/api/tally/bins.h"
#include "interposer/api/tally/waiting.h"

namespace memplace::tally {
namespace {

class LocalBins final : public Bins {
public:
    LocalBins(const Group& compute, std::int64_t bins) : compute_(compute), bins_(bins), store_(bins) {}

    std::size_t concurrency() const override { return locks_.size(); }

    void add(std::int64_t /*batches*/, std::int64_t first, std::span<const double> scores) override {
        while (!scores.empty()) {
            const auto count = std::min(scores.size(), static_cast<std::size_t>(kBinsPerLock - first % kBinsPerLock));
            const std::scoped_lock lock(locks_[static_cast<std::size_t>(first / kBinsPerLock) % locks_.size()]);
            store_.add(first, scores.first(count));
            first += static_cast<std::int64_t>(count);
            scores = scores.subspan(count);
        }
    }

    void read(std::int64_t /*batches*/, std::int64_t first, std::span<Sums> sums) override {
        std::ranges::copy(store_.sums(first, std::ssize(sums)), sums.begin());
    }

    void end_batch() override {
        if (compute_.size() > 1) reduce(store_.claim_totals());
        store_.close_batch();
        store_.fold(0, bins_);
    }

    // Each rank writes a share of the file, and loads all of it.
    Checksum take_part(const Transfer& transfer) override {
        std::vector<Piece> pieces = transfer.writes() ? Partition(bins_, compute_.size()).pieces_of(compute_.rank())
                                                      : Partition(bins_, 1).pieces_of(0);
        for (Piece& piece : pieces) piece.slot = piece.bin;
        const Checksum checksum = carry_out(transfer, store_, pieces);
        return transfer.writes() || compute_.rank() == 0 ? checksum : 0;
    }

    void close() override {}

private:
    static constexpr std::int64_t kBinsPerLock = 8 * Store::kBlockBins;

    // In parts, since MPI allocates scratch space as large as what it reduces.
    void reduce(std::span<double> totals) const {
        constexpr std::size_t kPart = 1 << 20;
        for (std::size_t done = 0; done < totals.size(); done += kPart) {
            const auto count = static_cast<int>(std::min(kPart, totals.size() - done));
            MPI_Allreduce(MPI_IN_PLACE, &totals[done], count, MPI_DOUBLE, MPI_SUM, compute_.comm());
        }
    }

    const Group& compute_;
    std::int64_t bins_;
    Store store_;
    std::array<LightLock, 256> locks_;
};

}  // namespace

std::unique_ptr<Bins> local_bins(const Group& compute, const Settings& settings) {
    return std::make_unique<LocalBins>(compute, settings.bins);
}

}  // namespace memplace::tally
