#include "interposer/api/tally/server.h"

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "interposer/api/tally/waiting.h"

namespace memplace::tally {
namespace {

constexpr std::size_t kInboxes = 8;

template <typename T>
T leading(std::span<const double> message) {
    T object;
    std::memcpy(&object, message.data(), sizeof object);
    return object;
}

}  // namespace

Server::Server(const Group& world, const SharedBuffers& shared, const Settings& settings, int index)
    : world_(world),
      partition_(settings.bins, settings.servers),
      index_(index),
      store_(partition_.bins_of(index)),
      inboxes_(kInboxes),
      mailboxes_(shared.mailboxes_of(world.rank())) {
    const std::size_t words = std::max(settings.message_words, sizeof(TransferRequest) / sizeof(double));
    for (Inbox& inbox : inboxes_) inbox.words.resize(words);
}

void Server::serve() {
    for (Inbox& inbox : inboxes_) listen(inbox);
    // MPI fills the inboxes in the order in which they were posted, which is the order of this loop.
    for (std::size_t turn = 0;; ++turn) {
        Inbox& inbox = inboxes_[turn % kInboxes];
        const MPI_Status status = await(inbox);
        if (status.MPI_TAG == kStopTag) break;
        int bytes = 0;
        MPI_Get_count(&status, MPI_BYTE, &bytes);
        const std::span<const double> message(inbox.words.data(), static_cast<std::size_t>(bytes) / sizeof(double));
        if (status.MPI_TAG == kScoresTag) add_scores(message);
        if (status.MPI_TAG == kReadTag) answer_read(status.MPI_SOURCE, message);
        if (status.MPI_TAG == kTransferTag) answer_transfer(status.MPI_SOURCE, message);
        listen(inbox);
    }
    for (Inbox& inbox : inboxes_) {
        if (inbox.request != MPI_REQUEST_NULL) MPI_Cancel(&inbox.request);
        wait(inbox.request);
    }
}

void Server::listen(Inbox& inbox) {
    MPI_Irecv(inbox.words.data(), static_cast<int>(inbox.words.size() * sizeof(double)), MPI_BYTE, MPI_ANY_SOURCE,
              MPI_ANY_TAG, world_.comm(), &inbox.request);
}

// Takes loans meanwhile. Time to spare goes to the sums of the last batch.
MPI_Status Server::await(Inbox& inbox) {
    for (Backoff backoff;;) {
        const bool busy = add_loaned_scores();
        if (MPI_Status status; is_done(inbox.request, &status)) return status;
        if (busy) {
            backoff = {};
        } else if (!store_.fold_some()) {
            backoff.pause();
        }
    }
}

// Batches that sent this server nothing add zero to its sums, so they need no closing of their own.
void Server::catch_up(std::uint32_t batches) {
    if (batches != batches_) store_.close_batch();
    batches_ = batches;
}

// Events land all over a store far larger than the caches, and a loan is in another processor's cache. So later
// events and their bins are fetched meanwhile.
void Server::add_scores(std::span<const double> message) {
    constexpr std::size_t kLead = 256;  // in words of the message
    for (std::span<const double> later = message; !message.empty();) {
        while (!later.empty() && message.size() - later.size() < kLead) {
            const auto coming = leading<RangeHeader>(later);
            store_.expect(coming.slot, coming.count);
            later = later.subspan(kHeaderWords + coming.count);
            if (later.size() > 2 * kLead)
                prefetch<Intent::kRead>(
                    later.subspan(kLead, std::min<std::size_t>(kLead, kHeaderWords + coming.count)));
        }
        const auto header = leading<RangeHeader>(message);
        catch_up(header.batches);
        store_.add(header.slot, message.subspan(kHeaderWords, header.count));
        message = message.subspan(kHeaderWords + header.count);
    }
}

// One message from each neighbour that has one. False if none had.
bool Server::add_loaned_scores() {
    bool found = false;
    for (Mailbox& mailbox : mailboxes_) {
        const std::span<const double> message = mailbox.peek();
        if (message.empty() || leading<RangeHeader>(message).batches != batches_) continue;
        add_scores(message);
        mailbox.give_back();
        found = true;
    }
    return found;
}

void Server::answer_read(int rank, std::span<const double> message) {
    const auto header = leading<RangeHeader>(message);
    catch_up(header.batches);
    store_.fold(header.slot, header.count);
    world_.send(rank, kReplyTag, std::as_bytes(store_.sums(header.slot, header.count)));
}

void Server::answer_transfer(int rank, std::span<const double> message) {
    const auto request = leading<TransferRequest>(message);
    catch_up(static_cast<std::uint32_t>(request.batches));
    TransferReply reply{};
    try {
        const Transfer transfer = {request.kind, request.batches, request.path.data()};
        reply.checksum = carry_out(transfer, store_, partition_.pieces_of(index_));
    } catch (...) {
        const Error error = caught_error();
        reply.status = error.status();
        std::snprintf(reply.message.data(), reply.message.size(), "server on rank %d: %s", world_.rank(), error.what());
    }
    world_.send(rank, kReplyTag, bytes_of(reply));
}

}  // namespace memplace::tally
