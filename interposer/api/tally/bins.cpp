#include "interposer/api/tally/bins.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <optional>

#include "interposer/api/tally/outbox.h"
#include "interposer/api/tally/protocol.h"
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

RangeHeader header_of(const Piece& piece, std::int64_t batches) {
    return {piece.slot, static_cast<std::uint32_t>(piece.count), static_cast<std::uint32_t>(batches)};
}

class RemoteBins final : public Bins {
public:
    RemoteBins(const Group& compute, const Group& world, const SharedBuffers& shared, const std::vector<int>& servers,
               const Settings& settings)
        : compute_(compute),
          world_(world),
          servers_(servers),
          partition_(settings.bins, settings.servers),
          outbox_(world, shared, servers, settings) {
        for (int server = compute.rank(); server < settings.servers; server += compute.size()) {
            charges_.push_back(rank_of(server));
        }
    }

    // Threads take turns at the outbox, and so at MPI.
    std::size_t concurrency() const override { return 1; }

    void add(std::int64_t batches, std::int64_t first, std::span<const double> scores) override {
        while (!scores.empty()) {
            const Piece piece = partition_.piece_at(first, std::min(std::ssize(scores), outbox_.longest_event()));
            outbox_.post(piece.holder, header_of(piece, batches), scores.data());
            first += piece.count;
            scores = scores.subspan(static_cast<std::size_t>(piece.count));
        }
    }

    void read(std::int64_t batches, std::int64_t first, std::span<Sums> sums) override {
        while (!sums.empty()) {
            const Piece piece = partition_.piece_at(first, std::ssize(sums));
            const auto count = static_cast<std::size_t>(piece.count);
            RangeHeader header = header_of(piece, batches);
            world_.send(rank_of(piece.holder), kReadTag, bytes_of(header));
            world_.receive(rank_of(piece.holder), kReplyTag, std::as_writable_bytes(sums.first(count)));
            first += piece.count;
            sums = sums.subspan(count);
        }
    }

    void end_batch() override {
        compute_.together([&] { outbox_.flush(); });
    }

    Checksum take_part(const Transfer& transfer) override {
        TransferRequest request = {transfer.kind, transfer.batches, {}};
        transfer.path.copy(request.path.data(), request.path.size() - 1);  // it was opened, so it fits
        for (const int rank : charges_) world_.send(rank, kTransferTag, bytes_of(request));

        Checksum checksum = 0;
        std::optional<Error> failure;
        for (const int rank : charges_) {
            TransferReply reply{};
            world_.receive(rank, kReplyTag, bytes_of(reply));
            checksum += reply.checksum;
            if (reply.status != Status::kOk && !failure) failure.emplace(reply.status, reply.message.data());
        }
        if (failure) throw Error(*failure);
        return checksum;
    }

    void close() override {
        end_batch();
        for (const int rank : charges_) world_.send(rank, kStopTag, {});
    }

private:
    int rank_of(int server) const { return servers_[static_cast<std::size_t>(server)]; }

    const Group& compute_;
    const Group& world_;
    std::vector<int> servers_;
    std::vector<int> charges_;  // the servers that get their orders from this rank
    Partition partition_;
    Outbox outbox_;
};

}  // namespace

std::unique_ptr<Bins> local_bins(const Group& compute, const Settings& settings) {
    return std::make_unique<LocalBins>(compute, settings.bins);
}

std::unique_ptr<Bins> remote_bins(const Group& compute, const Group& world, const SharedBuffers& shared,
                                  const std::vector<int>& servers, const Settings& settings) {
    return std::make_unique<RemoteBins>(compute, world, shared, servers, settings);
}

}  // namespace memplace::tally
