// What a call of `syscall` does to memory, by its number; and what an ioctl does, by its request.

#include <linux/futex.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <cstring>

#include "interposer/entry/guards/effects.h"
#include "interposer/entry/guards/libc_calls.h"
#include "interposer/features/replica/steer/steering.h"
#include "interposer/os/memory.h"

namespace memplace::entry::effects {
namespace {

// From this number on, calls are the same on all architectures, and older headers lack them.
constexpr long kFirstNewCall = 424;
constexpr long kIoUringSetup = 425;
constexpr long kIoUringEnter = 426;
constexpr long kIoUringRegister = 427;
constexpr long kClone3 = 435;

/// Calls `each` with the words of a record whose layout is not known, and whose address may be none.
void for_each_word(Address record, Bytes size, Callback<Address> each) {
    size = round_down(std::min(size, replica::kSmallPage), sizeof(Address));
    if (size == 0 || !os::is_readable(record) || !os::is_readable(record + size - sizeof(Address))) return;
    for (Bytes offset = 0; offset < size; offset += sizeof(Address)) {
        Address word = 0;
        std::memcpy(&word, reinterpret_cast<const void*>(record + offset), sizeof word);
        each(word);
    }
}

template <UnseenWriter kWriter>
void shows(const Arguments& /*a*/, ForeignWrites& /*writes*/) {
    unseen_writers::note(kWriter);
}

void uses_futex(const Arguments& a, ForeignWrites& writes) {
    const int operation = static_cast<int>(a[1]) & FUTEX_CMD_MASK;
    // Unless it is private, the kernel knows a futex by its page.
    if ((a[1] & FUTEX_PRIVATE_FLAG) == 0) writes.pin(a[0], sizeof(int));
    if (operation == FUTEX_WAIT || operation == FUTEX_WAKE || operation == FUTEX_WAIT_BITSET) return;
    fills_records<0, 4>(a, writes);
}

void sets_action(const Arguments& a, ForeignWrites& writes) {
    fills_records<2>(a, writes);
    if (static_cast<int>(a[0]) == SIGSEGV && a[1] != 0) unseen_writers::note(UnseenWriter::kHiddenFaults);
}

void masks_signals(const Arguments& a, ForeignWrites& writes) {
    fills_records<2>(a, writes);
    if (static_cast<int>(a[0]) != SIG_BLOCK && static_cast<int>(a[0]) != SIG_SETMASK) return;
    for_each_word(a[1], sizeof(Address), [](Address mask) {
        if ((mask >> (SIGSEGV - 1) & 1) != 0) unseen_writers::note(UnseenWriter::kHiddenFaults);
    });
}

void maps(const Arguments& a, ForeignWrites& /*writes*/) {
    if ((a[2] & PROT_EXEC) != 0)
        unseen_writers::before_mapping_code(static_cast<int>(a[2]), static_cast<int>(a[3]), a.caller());
}

/// Argument kRecord is a record of argument kSize's bytes that leads to further buffers.
template <int kRecord, int kSize>
void fills_through(const Arguments& a, ForeignWrites& writes) {
    fills<kRecord, kSize>(a, writes);
    if (writes.is_active()) for_each_word(a[kRecord], a[kSize], [&](Address word) { writes.hold_rest_of_block(word); });
}

// A call that makes a thread must not return through the guard, so these two hold nothing.

void clones_directly(const Arguments& a, ForeignWrites& writes) {
    if ((a[0] & CLONE_VM) == 0) forks(a, writes);
    for (const Address address : {a[1] - 1, a[2], a[3], a[4]}) writes.pin_block(address);
}

void clones_by_record(const Arguments& a, ForeignWrites& writes) {
    forks(a, writes);
    writes.pin_block(a[0]);
    if (writes.is_active()) for_each_word(a[0], a[1], [&](Address word) { writes.pin_block(word); });
}

// clang-format off
/// The system calls that libc has no function for, or one that is listed elsewhere.
#define MEMPLACE_BARE_CALLS(X) \
    X(newfstatat, fills_records<2>) X(syslog, fills_blocks<1>) X(mq_getsetattr, fills_records<2>) \
    X(ppoll, polls_with_timeout) X(pselect6, selects) X(epoll_pwait, awaits_events) X(futex, uses_futex) \
    X(rt_sigaction, sets_action) X(rt_sigprocmask, masks_signals) X(rt_sigpending, fills_records<0>) \
    X(rt_sigtimedwait, fills_records<1>) X(timer_create, fills_records<2>) X(timer_gettime, fills_records<1>) \
    X(timer_settime, fills_records<3>) X(sched_getaffinity, fills<2, 1>) X(sched_getattr, fills<1, 2>) \
    X(sched_setattr, fills_records<1>) X(get_mempolicy, fills_blocks<0, 1>) X(move_pages, fills_blocks<4>) \
    X(get_robust_list, fills_records<1, 2>) X(set_robust_list, keeps_block<0>) X(set_tid_address, keeps_block<0>) \
    X(rseq, keeps_block<0>) X(clone, clones_directly) X(perf_event_open, fills_records<0>) X(capset, fills_records<0>) \
    X(bpf, fills_through<1, 2>) X(seccomp, fills_records<2>) X(keyctl, fills_blocks<1, 2, 3, 4>) \
    X(io_setup, shows<UnseenWriter::kLinuxAio>) X(io_submit, shows<UnseenWriter::kLinuxAio>) \
    X(io_cancel, shows<UnseenWriter::kLinuxAio>) X(io_getevents, shows<UnseenWriter::kLinuxAio>) \
    X(sigaltstack, sets_signal_stack) X(io_pgetevents, shows<UnseenWriter::kLinuxAio>) X(mmap, maps)
#define MEMPLACE_OLD_BARE_CALLS(X) \
    X(fork, forks) X(getdents, fills<1, 2>) X(ustat, fills_records<1>) X(sysfs, fills_records<2>)
// clang-format on

constexpr Effect first_of(Effect effect, long /*heard*/ = 0) {
    return effect;
}

Effect effect_of(long number) {
#define MEMPLACE_CASE(name, ...) \
    case SYS_##name:             \
        return first_of(__VA_ARGS__);
    // NOLINTBEGIN(bugprone-branch-clone): many calls have the same effect
    switch (number) {
        MEMPLACE_KERNEL_CALLS(MEMPLACE_CASE)
        MEMPLACE_BARE_CALLS(MEMPLACE_CASE)
#ifdef SYS_stat
        MEMPLACE_OLD_KERNEL_CALLS(MEMPLACE_CASE)
        MEMPLACE_OLD_BARE_CALLS(MEMPLACE_CASE)
#endif
        case kIoUringSetup:
        case kIoUringEnter:
        case kIoUringRegister:
            return shows<UnseenWriter::kIoUring>;
        case kClone3:
            return clones_by_record;
        default:
            return number >= kFirstNewCall ? fills_blocks<0, 1, 2, 3, 4, 5> : nothing;
    }
    // NOLINTEND(bugprone-branch-clone)
}

/// A registration's address lies in one of the command's attributes, or in the record that the attribute leads to.
void commands_rdma_device(Address command, ForeignWrites& writes) {
    if (!os::is_readable(command)) return;
    const auto& header = *reinterpret_cast<const ib_uverbs_ioctl_hdr*>(command);
    for (const ib_uverbs_attr& attribute : list_at<ib_uverbs_attr>(command + sizeof header, header.num_attrs)) {
        writes.pin_block(attribute.data);
        if (attribute.len > sizeof attribute.data)
            for_each_word(attribute.data, attribute.len, [&](Address word) { writes.pin_block(word); });
    }
}

}  // namespace

void calls_kernel(const Arguments& a, ForeignWrites& writes) {
    effect_of(static_cast<long>(a[0]))(a.without_first(), writes);
}

void sets_segment(const Arguments& a, ForeignWrites& writes) {
    constexpr int kSetGs = 0x1001;  // ARCH_SET_GS
    if (static_cast<int>(a[0]) != kSetGs) return fills_records<1>(a, writes);
    steer::leave_gs_to_program();
    unseen_writers::note(UnseenWriter::kGsSegment);
}

void controls_device(const Arguments& a, ForeignWrites& writes) {
    constexpr unsigned kStartUnifiedMemory = 0x30000001;              // the first request to /dev/nvidia-uvm
    constexpr unsigned kAskKfdVersion = _IOR('K', 1, std::uint64_t);  // and that to AMD's /dev/kfd
    constexpr Bytes kLargestOldRecord = 88;                           // that of SG_IO
    const auto request = static_cast<unsigned>(a[1]);
    // A GPU may write to any memory that a kernel is given the address of.
    if (request == kStartUnifiedMemory || request == kAskKfdVersion) unseen_writers::note(UnseenWriter::kGpu);
    writes.hold_rest_of_block(a[2]);
    // Terminals and files take no addresses within their records, and neither does a request that only reads.
    if (_IOC_TYPE(request) == 'T' || _IOC_DIR(request) == _IOC_READ) return;
    // Any word of the record may be a buffer. A driver with numbered records may keep it; the older ones do not.
    const bool may_keep = _IOC_DIR(request) != _IOC_NONE;
    if (may_keep) unseen_writers::expect_pinned_pages();
    if (!writes.is_active()) return;
    if (request == RDMA_VERBS_IOCTL) return commands_rdma_device(a[2], writes);
    for_each_word(a[2], may_keep ? Bytes{_IOC_SIZE(request)} : kLargestOldRecord,
                  [&](Address word) { may_keep ? writes.pin_block(word) : writes.hold_rest_of_block(word); });
}

}  // namespace memplace::entry::effects
