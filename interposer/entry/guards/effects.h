// What the functions of libc_calls.h do to the memory that their arguments name. The numbers count arguments from 0.
#pragma once

#include <aio.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <ucontext.h>

#include <climits>
#include <span>

#include "interposer/entry/guards/guards.h"
#include "interposer/replica/foreign_writes.h"

namespace memplace::entry::effects {

using replica::ForeignWrites;
using Effect = void (*)(const Arguments&, ForeignWrites&);

/// No status, address or set of descriptors is larger.
inline constexpr Bytes kLargestRecord = 256;

/// The upper half of a register that holds an int is undefined.
constexpr Bytes count_in(std::uintptr_t argument) {
    return static_cast<Bytes>(std::max(static_cast<int>(argument), 0));
}

/// Empty where the kernel would refuse the call.
template <typename Element>
std::span<const Element> list_at(Address first, Bytes count, Bytes most = IOV_MAX) {
    return {reinterpret_cast<const Element*>(first), first == 0 || count > most ? 0 : count};
}

inline void nothing(const Arguments&, ForeignWrites&) {}

template <int kBuffer, int kSize>
void fills(const Arguments& a, ForeignWrites& writes) {
    writes.hold(a[kBuffer], a[kSize]);
}

template <int kBuffer, int kSize, int kCount>
void fills_items(const Arguments& a, ForeignWrites& writes) {
    writes.hold(a[kBuffer], a[kSize] * a[kCount]);
}

template <int... kRecord>
void fills_records(const Arguments& a, ForeignWrites& writes) {
    (writes.hold(a[kRecord], kLargestRecord), ...);
}

inline void hold_pieces(Address pieces, Bytes count, ForeignWrites& writes) {
    for (const iovec& piece : list_at<iovec>(pieces, count)) writes.hold(piece.iov_base, piece.iov_len);
}

template <int kPieces, int kCount>
void scatters(const Arguments& a, ForeignWrites& writes) {
    hold_pieces(a[kPieces], count_in(a[kCount]), writes);
}

inline void receives_from(const Arguments& a, ForeignWrites& writes) {
    writes.hold(a[1], a[2]);
    fills_records<4, 5>(a, writes);
}

inline void hold_message(const msghdr& message, ForeignWrites& writes) {
    writes.hold(&message, sizeof(mmsghdr));
    writes.hold(message.msg_name, message.msg_namelen);
    writes.hold(message.msg_control, message.msg_controllen);
    hold_pieces(address_of(message.msg_iov), message.msg_iovlen, writes);
}

inline void receives_message(const Arguments& a, ForeignWrites& writes) {
    for (const msghdr& message : list_at<msghdr>(a[1], 1)) hold_message(message, writes);
}

inline void receives_messages(const Arguments& a, ForeignWrites& writes) {
    for (const mmsghdr& message : list_at<mmsghdr>(a[1], std::min<Bytes>(count_in(a[2]), IOV_MAX)))
        hold_message(message.msg_hdr, writes);
    fills_records<4>(a, writes);
}

inline void receives_queued(const Arguments& a, ForeignWrites& writes) {
    writes.hold(a[1], sizeof(long) + a[2]);
}

inline void polls(const Arguments& a, ForeignWrites& writes) {
    writes.hold(a[0], a[1] * sizeof(pollfd));
}

inline void awaits_events(const Arguments& a, ForeignWrites& writes) {
    writes.hold(a[1], count_in(a[2]) * sizeof(epoll_event));
}

template <int kBuffer, int kSize>
void keeps(const Arguments& a, ForeignWrites& writes) {
    writes.pin(a[kBuffer], a[kSize]);
}

template <int kBuffer>
void keeps_block(const Arguments& a, ForeignWrites& writes) {
    writes.pin_block(a[kBuffer]);
}

inline void advises(const Arguments& a, ForeignWrites& writes) {
    constexpr std::array kHints{MADV_NORMAL,   MADV_RANDOM,     MADV_SEQUENTIAL, MADV_WILLNEED,
                                MADV_HUGEPAGE, MADV_NOHUGEPAGE, MADV_DONTDUMP,   MADV_DODUMP};
    constexpr std::array kPassing{MADV_DONTNEED, MADV_FREE, 23 /* POPULATE_WRITE */, 25 /* COLLAPSE */};
    const auto advice = static_cast<int>(a[2]);
    if (std::ranges::count(kHints, advice) > 0) return;
    std::ranges::count(kPassing, advice) > 0 ? writes.hold(a[0], a[1]) : writes.pin(a[0], a[1]);
}

inline void pin_request(const aiocb* request, ForeignWrites& writes) {
    if (request == nullptr) return;
    writes.pin_block(address_of(request));  // libc's thread stores the result there, with its signals blocked
    writes.pin(address_of(const_cast<void*>(request->aio_buf)), request->aio_nbytes);
}

inline void reads_later(const Arguments& a, ForeignWrites& writes) {
    pin_request(reinterpret_cast<const aiocb*>(a[0]), writes);
}

inline void lists_reads(const Arguments& a, ForeignWrites& writes) {
    for (const aiocb* request : list_at<const aiocb*>(a[1], count_in(a[2]), kUnlimited)) {
        if (request != nullptr && request->aio_lio_opcode == LIO_READ) pin_request(request, writes);
    }
}

inline void makes_context(const Arguments& a, ForeignWrites& writes) {
    // swapcontext has the kernel store the signal mask in the context.
    writes.pin_block(a[0]);
    for (const ucontext_t& context : list_at<ucontext_t>(a[0], 1))
        writes.pin(address_of(context.uc_stack.ss_sp), context.uc_stack.ss_size);
}

inline void clones(const Arguments& a, ForeignWrites& writes) {
    writes.pin_block(a[1] - 1);
}

}  // namespace memplace::entry::effects
