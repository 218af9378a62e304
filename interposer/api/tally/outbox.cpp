#include "interposer/api/tally/outbox.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include "interposer/api/tally/cpu.h"
#include "interposer/api/tally/waiting.h"
#include "interposer/stream/words.h"

namespace memplace::tally {
namespace {

constexpr std::size_t kShortestLoan = 256;  // in words; MPI sends less without waiting for the server

}  // namespace

Outbox::Outbox(const Group& world, const SharedBuffers& shared, const std::vector<int>& servers,
               const Settings& settings)
    : world_(world),
      packs_(settings.mode == MEMPLACE_TALLY_PACKED),
      message_words_(settings.message_words),
      most_in_flight_(settings.mode == MEMPLACE_TALLY_BLOCKING ? 0 : settings.in_flight),
      fence_interval_(settings.in_flight) {
    for (const int rank : servers) channels_.push_back({rank, shared.mailbox(world.rank(), rank)});
    const std::size_t words = words_needed(settings);
    double* memory = shared.buffers_of(world.rank());
    if (memory == nullptr) {
        private_memory_ = std::make_unique_for_overwrite<double[]>(words);
        memory = private_memory_.get();
    }
    for (std::size_t at = 0; at < words; at += kPreambleWords + message_words_) free_.push_back(memory + at);
}

std::size_t Outbox::words_needed(const Settings& settings) {
    const auto filling = static_cast<std::size_t>(settings.mode == MEMPLACE_TALLY_PACKED ? settings.servers : 1);
    return (settings.in_flight + filling) * (kPreambleWords + settings.message_words);
}

void Outbox::post(int server, RangeHeader header, const double* scores) {
    Channel& channel = channels_[static_cast<std::size_t>(server)];
    const std::size_t words = kHeaderWords + header.count;
    if (channel.words + words > message_words_) send(channel);
    if (channel.buffer == nullptr) {
        channel.buffer = free_.back();
        free_.pop_back();
    }
    append(channel, header, scores);

    // On some networks a long message moves only while its sender is inside MPI, and the server waits for it.
    constexpr unsigned kEventsPerPoll = 16;
    if (!packs_) {
        send(channel);
    } else if (++events_ % kEventsPerPoll == 0) {
        reclaim(most_in_flight_);
    }
}

void Outbox::flush() {
    for (Channel& channel : channels_) {
        if (channel.buffer != nullptr) send(channel);
        if (channel.unfenced > 0) fence(channel);
        channel.knows_batch = false;
    }
    reclaim(0);
    for (Channel& channel : channels_) wait(channel.fence);
}

// A server on this host has read the buffer before, and winning its lines back from that processor's cache would be
// most of the cost of scoring. So long events go past the caches, and for short ones the lines are asked for early.
void Outbox::append(Channel& channel, RangeHeader header, const double* scores) {
    double* message = channel.buffer + kPreambleWords;
    double* event = message + channel.words;
    const std::size_t words = kHeaderWords + header.count;
    channel.words += words;

    if (channel.mailbox && words >= kShortestLoan) {
        if (!flights_.empty()) prefetch<Intent::kWrite>({flights_.front().buffer, 1});  // for reclaim()
        stream::copy_words(event, &header, sizeof header);
        stream::copy_words(event + kHeaderWords, scores, header.count * sizeof(double));
        stream::publish();  // now, since another thread may send the buffer
        return;
    }
    std::memcpy(event, &header, sizeof header);
    std::memcpy(event + kHeaderWords, scores, header.count * sizeof(double));
    if (packs_) {
        constexpr std::size_t kLead = 256;
        const std::size_t ahead = std::min(channel.words + kLead, message_words_);
        prefetch<Intent::kWrite>({message + ahead, std::min(words, message_words_ - ahead)});
    }
}

void Outbox::send(Channel& channel) {
    Flight& flight = flights_.emplace_back(Flight{std::exchange(channel.buffer, nullptr), MPI_REQUEST_NULL});
    const std::size_t words = std::exchange(channel.words, 0);
    if (channel.mailbox && channel.knows_batch && words >= kShortestLoan) {
        channel.mailbox->lend(flight.buffer, words);
    } else {
        loaned_words(flight.buffer).store(0, std::memory_order_relaxed);
        MPI_Isend(flight.buffer + kPreambleWords, static_cast<int>(words * sizeof(double)), MPI_BYTE, channel.rank,
                  kScoresTag, world_.comm(), &flight.request);
        channel.knows_batch = true;
        if (++channel.unfenced == fence_interval_) fence(channel);
    }
    reclaim(most_in_flight_);
}

void Outbox::fence(Channel& channel) {
    wait(channel.fence);
    MPI_Issend(nullptr, 0, MPI_BYTE, channel.rank, kFenceTag, world_.comm(), &channel.fence);
    channel.unfenced = 0;
}

// Takes back the buffers of finished sends, oldest first, and waits until at most `most_left` are under way.
void Outbox::reclaim(std::size_t most_left) {
    for (Backoff backoff; !flights_.empty();) {
        Flight& oldest = flights_.front();
        const bool sent = oldest.request == MPI_REQUEST_NULL || is_done(oldest.request);
        if (sent && loaned_words(oldest.buffer).load(std::memory_order_acquire) == 0) {
            free_.push_back(oldest.buffer);
            flights_.pop_front();
        } else if (flights_.size() > most_left) {
            world_.make_progress();
            backoff.pause();
        } else {
            return;
        }
    }
}

}  // namespace memplace::tally
