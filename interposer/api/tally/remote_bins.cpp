#include <algorithm>
#include <optional>

#include "interposer/api/tally/bins.h"
#include "interposer/api/tally/outbox.h"
#include "interposer/api/tally/protocol.h"

namespace memplace::tally {
namespace {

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

std::unique_ptr<Bins> remote_bins(const Group& compute, const Group& world, const SharedBuffers& shared,
                                  const std::vector<int>& servers, const Settings& settings) {
    return std::make_unique<RemoteBins>(compute, world, shared, servers, settings);
}

}  // namespace memplace::tally
