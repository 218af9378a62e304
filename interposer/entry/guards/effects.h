// What the functions of libc_calls.h do to the memory that their arguments name. The numbers count arguments from 0.
#pragma once

#include <aio.h>
#include <dlfcn.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <ucontext.h>

#include <climits>
#include <span>

#include "interposer/entry/guards/guards.h"
#include "interposer/features/replica/foreign_writes.h"
#include "interposer/features/replica/unseen_writers.h"
#include "interposer/runtime/threads.h"

namespace memplace::entry::effects {

using format::UnseenWriter;
using replica::ForeignWrites;
namespace unseen_writers = replica::unseen_writers;
using Effect = void (*)(const Arguments&, ForeignWrites&);

/// No record of a fixed size is larger; uname's is the largest.
inline constexpr Bytes kLargestRecord = 512;

/// The upper half of a register that holds an int is undefined.
constexpr Bytes count_in(std::uintptr_t argument) {
    return static_cast<Bytes>(std::max(static_cast<int>(argument), 0));
}

/// Empty where the kernel would refuse the call.
template <typename Element>
std::span<const Element> list_at(Address first, Bytes count, Bytes most = IOV_MAX) {
    return {reinterpret_cast<const Element*>(first), first == 0 || count > most ? Bytes{0} : count};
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

template <int... kBuffer>
void fills_blocks(const Arguments& a, ForeignWrites& writes) {
    (writes.hold_rest_of_block(a[kBuffer]), ...);
}

inline void hold_pieces(Address pieces, Bytes count, ForeignWrites& writes) {
    if (!writes.is_active()) return;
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
    if (!writes.is_active()) return;
    for (const msghdr& message : list_at<msghdr>(a[1], 1)) hold_message(message, writes);
}

inline void receives_messages(const Arguments& a, ForeignWrites& writes) {
    if (!writes.is_active()) return;
    for (const mmsghdr& message : list_at<mmsghdr>(a[1], std::min<Bytes>(count_in(a[2]), IOV_MAX)))
        hold_message(message.msg_hdr, writes);
    fills_records<4>(a, writes);
}

inline void receives_queued(const Arguments& a, ForeignWrites& writes) {
    writes.hold(a[1], sizeof(long) + a[2]);
}

inline void receives_with_priority(const Arguments& a, ForeignWrites& writes) {
    fills<1, 2>(a, writes);
    fills_records<3>(a, writes);
}

inline void traces(const Arguments& a, ForeignWrites& writes) {
    fills_blocks<3>(a, writes);
    if (static_cast<int>(a[0]) == PTRACE_GETREGSET) hold_pieces(a[3], 1, writes);
}

inline void selects(const Arguments& a, ForeignWrites& writes) {
    for (const Address files : {a[1], a[2], a[3]}) writes.hold(files, count_in(a[0]) / CHAR_BIT + sizeof(long));
    fills_records<4>(a, writes);
}

inline void polls(const Arguments& a, ForeignWrites& writes) {
    writes.hold(a[0], a[1] * sizeof(pollfd));
}

inline void polls_with_timeout(const Arguments& a, ForeignWrites& writes) {
    polls(a, writes);
    fills_records<2>(a, writes);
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

template <int kBuffer, int kSize>
void registers(const Arguments& a, ForeignWrites& writes) {
    unseen_writers::expect_pinned_pages();
    keeps<kBuffer, kSize>(a, writes);
}

/// A program that lets another process trace it lets that write to its memory. MPI does so for the buffers that it is
/// given.
inline void controls_process(const Arguments& a, ForeignWrites& writes) {
    fills_records<1, 2>(a, writes);
    if (static_cast<int>(a[0]) == PR_SET_PTRACER && a[1] != 0 && unseen_writers::are_looked_for() &&
        find_definition("PMPI_Init", nullptr, a.caller()) == nullptr) {
        unseen_writers::note(UnseenWriter::kPeerProcesses);
    }
}

inline void protects(const Arguments& a, ForeignWrites& writes) {
    if ((a[2] & PROT_EXEC) != 0)
        unseen_writers::before_protecting_code({a[0], a[0] + a[1]}, static_cast<int>(a[2]), a.caller());
    static_cast<int>(a[2]) == (PROT_READ | PROT_WRITE) ? writes.hold_for_unprotecting(a[0], a[1])
                                                       : writes.pin(a[0], a[1]);
}

/// A window from MPI_BOTTOM takes in the blocks that are yet to come.
template <int kBuffer, int kSize>
void exposes(const Arguments& a, ForeignWrites& writes) {
    if (a[kBuffer] == 0 && a[kSize] != 0) unseen_writers::note(UnseenWriter::kPeerProcesses);
    keeps<kBuffer, kSize>(a, writes);
}

inline void advises(const Arguments& a, ForeignWrites& writes) {
    constexpr std::array kHints{MADV_NORMAL,
                                MADV_RANDOM,
                                MADV_SEQUENTIAL,
                                MADV_WILLNEED,
                                MADV_HUGEPAGE,
                                MADV_NOHUGEPAGE,
                                MADV_DONTDUMP,
                                MADV_DODUMP,
                                20 /* COLD */,
                                21 /* PAGEOUT */,
                                22 /* POPULATE_READ */};
    constexpr std::array kDiscards{MADV_DONTNEED, MADV_FREE, 24 /* DONTNEED_LOCKED */};
    constexpr std::array kPassing{23 /* POPULATE_WRITE */, 25 /* COLLAPSE */};
    const auto advice = static_cast<int>(a[2]);
    if (std::ranges::count(kHints, advice) > 0) return;
    if (std::ranges::count(kDiscards, advice) > 0) return writes.hold_for_discarding(a[0], a[1]);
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

inline void lists_requests(const Arguments& a, ForeignWrites& writes) {
    for (const aiocb* request : list_at<const aiocb*>(a[1], count_in(a[2]), kUnlimited)) {
        writes.pin_block(address_of(request));
        if (request != nullptr && request->aio_lio_opcode == LIO_READ) pin_request(request, writes);
    }
}

inline void looks_up_later(const Arguments& a, ForeignWrites& writes) {
    for (const gaicb* request : list_at<const gaicb*>(a[1], count_in(a[2]), kUnlimited))
        writes.pin_block(address_of(request));
}

/// The kernel writes to a mutex that is robust or passes priority on. It knows the waiters for a shared one by the
/// page.
inline void makes_mutex(const Arguments& a, ForeignWrites& writes) {
    const auto* attributes = reinterpret_cast<const pthread_mutexattr_t*>(a[1]);
    if (attributes == nullptr || !writes.concerns(a[0])) return;
    int robustness = 0;
    int protocol = 0;
    int sharing = 0;
    pthread_mutexattr_getpshared(attributes, &sharing);
    pthread_mutexattr_getrobust(attributes, &robustness);
    pthread_mutexattr_getprotocol(attributes, &protocol);
    if (robustness == PTHREAD_MUTEX_ROBUST || protocol == PTHREAD_PRIO_INHERIT || sharing == PTHREAD_PROCESS_SHARED)
        writes.pin_block(a[0]);
}

inline void makes_semaphore(const Arguments& a, ForeignWrites& writes) {
    if (static_cast<int>(a[1]) != 0) writes.pin_block(a[0]);
}

inline void forks(const Arguments& /*a*/, ForeignWrites& writes) {
    writes.before_bare_fork();
}

/// libc runs such a timer's function with every signal blocked, so a fault there would be fatal.
inline void makes_timer(const Arguments& a, ForeignWrites& writes) {
    fills_records<2>(a, writes);
    for (const sigevent& event : list_at<sigevent>(a[1], 1)) {
        if (event.sigev_notify == SIGEV_THREAD) unseen_writers::note(UnseenWriter::kTimerThread);
    }
}

inline void loads_apart(const Arguments& /*a*/, ForeignWrites& /*writes*/) {
    if (!runtime::this_thread.busy) unseen_writers::note(UnseenWriter::kDeepBinding);  // else it is our unwinder
}

inline void loads(const Arguments& a, ForeignWrites& writes) {
    if ((a[1] & RTLD_DEEPBIND) != 0) loads_apart(a, writes);
}

inline void sets_signal_stack(const Arguments& a, ForeignWrites& writes) {
    fills_records<1>(a, writes);
    for (const stack_t& stack : list_at<stack_t>(a[0], 1)) {
        if ((stack.ss_flags & SS_DISABLE) == 0) writes.pin(address_of(stack.ss_sp), stack.ss_size);
    }
}

inline void makes_context(const Arguments& a, ForeignWrites& writes) {
    // swapcontext has the kernel store the signal mask in the context.
    writes.pin_block(a[0]);
    for (const ucontext_t& context : list_at<ucontext_t>(a[0], 1))
        writes.pin(address_of(context.uc_stack.ss_sp), context.uc_stack.ss_size);
}

inline void clones(const Arguments& a, ForeignWrites& writes) {
    if ((a[2] & CLONE_VM) == 0) forks(a, writes);
    for (const Address address : {a[1] - 1, a[4], a[6]}) writes.pin_block(address);
}

/// Boost.Context takes the top of the stack.
inline void makes_fiber(const Arguments& a, ForeignWrites& writes) {
    writes.pin_block(a[0] - 1);
}

// These two are in kernel_calls.cpp.
void calls_kernel(const Arguments& a, ForeignWrites& writes);
void controls_device(const Arguments& a, ForeignWrites& writes);
void sets_segment(const Arguments& a, ForeignWrites& writes);

}  // namespace memplace::entry::effects
