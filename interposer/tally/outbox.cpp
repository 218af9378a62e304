#include "interposer/tally/outbox.h"

#include <algorithm>
#include <cstring>

#include "interposer/tally/prefetch.h"

namespace memplace::tally {

Outbox::Outbox(const Group& world, const std::vector<int>& servers, const Settings& settings)
    : world_(world),
      packs_(settings.mode == MEMPLACE_TALLY_PACKED),
      message_words_(settings.message_words),
      most_in_flight_(settings.mode == MEMPLACE_TALLY_BLOCKING ? 0 : settings.in_flight),
      fence_interval_(settings.in_flight) {
    for (const int rank : servers) channels_.push_back({rank});
    const std::size_t buffers = most_in_flight_ + (packs_ ? servers.size() : 1);
    memory_ = std::make_unique_for_overwrite<double[]>(buffers * message_words_);
    for (std::size_t i = 0; i < buffers; ++i) free_.push_back(&memory_[i * message_words_]);
}

void Outbox::post(int server, RangeHeader header, const double* scores) {
    Channel& channel = channels_[static_cast<std::size_t>(server)];
    const std::size_t words = kHeaderWords + header.count;
    if (channel.words + words > message_words_) send(channel);
    if (channel.buffer == nullptr) {
        channel.buffer = free_.back();
        free_.pop_back();
    }
    std::memcpy(channel.buffer + channel.words, &header, sizeof header);
    std::memcpy(channel.buffer + channel.words + kHeaderWords, scores, header.count * sizeof(double));
    channel.words += words;
    if (packs_) {
        // A server on this host has read the buffer, so each line must be won back from its cache. Start early.
        constexpr std::size_t kLead = 256;
        const std::size_t ahead = std::min(channel.words + kLead, message_words_);
        prefetch_for_writing({channel.buffer + ahead, std::min(words, message_words_ - ahead)});
    }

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
    }
    reclaim(0);
    for (Channel& channel : channels_) wait(channel.fence);
}

void Outbox::send(Channel& channel) {
    Flight& flight = flights_.emplace_back(Flight{channel.buffer, MPI_REQUEST_NULL});
    MPI_Isend(flight.buffer, static_cast<int>(channel.words * sizeof(double)), MPI_BYTE, channel.rank, kScoresTag,
              world_.comm(), &flight.request);
    channel.buffer = nullptr;
    channel.words = 0;
    if (++channel.unfenced == fence_interval_) fence(channel);
    reclaim(most_in_flight_);
}

void Outbox::fence(Channel& channel) {
    wait(channel.fence);
    MPI_Issend(nullptr, 0, MPI_BYTE, channel.rank, kFenceTag, world_.comm(), &channel.fence);
    channel.unfenced = 0;
}

// Takes back the buffers of finished sends, oldest first, and waits until at most `most_left` are under way.
void Outbox::reclaim(std::size_t most_left) {
    for (; !flights_.empty(); flights_.pop_front()) {
        Flight& oldest = flights_.front();
        if (flights_.size() > most_left) {
            wait(oldest.request);
        } else if (!is_done(oldest.request)) {
            return;
        }
        free_.push_back(oldest.buffer);
    }
}

}  // namespace memplace::tally
