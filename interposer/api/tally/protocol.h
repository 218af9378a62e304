// What compute ranks and servers say to each other.
//
// A server takes messages in the order in which MPI matched them. A compute rank ends a batch only when the servers
// have matched all of its messages, and starts the next only when all compute ranks have ended. So a server sees all
// of one batch before any of the next, and needs no message that ends a batch: a new number in a header says it.
//
// Scores may also come through a Mailbox. A sender's first message of a batch never does, and a server leaves a loan
// alone until MPI has brought it to that loan's batch. A compute rank ends a batch only when it has its loans back.
#pragma once

#include <array>
#include <climits>
#include <cstddef>
#include <cstdint>

#include "interposer/api/tally/error.h"
#include "interposer/api/tally/formats.h"

namespace memplace::tally {

enum Tag {
    kScoresTag,    // events, each a RangeHeader and its scores
    kFenceTag,     // empty, and sent synchronously: once it is matched, so is all that its sender sent before
    kReadTag,      // a RangeHeader; answered by the range's Sums
    kTransferTag,  // a TransferRequest; answered by a TransferReply
    kStopTag,
    kReplyTag,
};

struct RangeHeader {
    std::int64_t slot;
    std::uint32_t count;
    std::uint32_t batches;  // ended so far; it may wrap, since only a change matters
};

// Messages are arrays of doubles, and a header takes this many.
constexpr std::size_t kHeaderWords = sizeof(RangeHeader) / sizeof(double);

struct TransferRequest {
    Transfer::Kind kind;
    std::int64_t batches;
    std::array<char, PATH_MAX> path;
};

struct TransferReply {
    Status status;
    Checksum checksum;
    std::array<char, 2 * PATH_MAX> message;
};

}  // namespace memplace::tally
