#include "interposer/os/memory.h"

#include <fcntl.h>
#include <numaif.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>

#include "interposer/os/syscall.h"
#include "policy/base/fields.h"

namespace memplace::os {
namespace {

// Older headers lack these.
constexpr int kPreferredMany = 5;
constexpr int kPopulateWrite = 23;
constexpr int kHugeSizeShift = 26;

Range map_anonymous(Address hint, Bytes size, int flags) {
    return range_of(call(SYS_mmap, hint, size, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0), size);
}

}  // namespace

int policy_mode(plan::Binding binding, const NodeSet& nodes) {
    switch (binding) {
        case plan::Binding::kLocal:
            return MPOL_LOCAL;
        case plan::Binding::kPrefer:
            return nodes.size() == 1 ? int{MPOL_PREFERRED} : kPreferredMany;
        case plan::Binding::kBind:
            return MPOL_BIND;
        case plan::Binding::kInterleave:
            return MPOL_INTERLEAVE;
        case plan::Binding::kNone:
            break;
    }
    return MPOL_DEFAULT;
}

Bytes page_size() {
    return static_cast<Bytes>(getpagesize());
}

Bytes huge_page_size() {
    static constinit std::atomic<Bytes> known{0};
    if (const Bytes size = known.load(std::memory_order_relaxed)) return size;
    std::array<char, 32> digits{};
    const long file =
        call(SYS_openat, AT_FDCWD, "/sys/kernel/mm/transparent_hugepage/hpage_pmd_size", O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        call(SYS_read, file, digits.data(), digits.size() - 1);
        call(SYS_close, file);
    }
    // Without that file, it is what one page of page-table entries covers.
    const Bytes size = number_in(digits.data());
    return known = std::has_single_bit<std::uint64_t>(size) ? size : Bytes{page_size() / sizeof(Address) * page_size()};
}

Range map(Bytes size, Address hint, Bytes huge_page) {
    const int huge = huge_page == 0 ? 0 : MAP_HUGETLB | std::countr_zero<std::uint64_t>(huge_page) << kHugeSizeShift;
    return map_anonymous(hint, size, MAP_PRIVATE | huge);
}

Range map_shared(Bytes size) {
    return map_anonymous(0, size, MAP_SHARED | MAP_NORESERVE);
}

Range map_inaccessible(Bytes size, Address hint) {
    return range_of(call(SYS_mmap, hint, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0), size);
}

bool reserve_unused(Range range) {
    const Range got = map_inaccessible(range.size(), range.begin);  // kernels before 4.17 have no MAP_FIXED_NOREPLACE
    if (got != range) {
        unmap(got);
        return false;
    }
    call(SYS_madvise, range.begin, range.size(), MADV_DONTDUMP);
    return true;
}

void unmap(Range range) {
    if (!range.empty()) call(SYS_munmap, range.begin, range.size());
}

void discard(Range range) {
    call(SYS_madvise, range.begin, range.size(), MADV_DONTNEED);
}

Range trim_to_alignment(Range roomy, Bytes alignment) {
    if (roomy.empty()) return roomy;
    const Address begin = round_up(roomy.begin, alignment);
    const Range kept{begin, begin + roomy.size() - alignment};
    unmap({roomy.begin, kept.begin});
    unmap({kept.end, roomy.end});
    return kept;
}

void announce_release(Range range) {
    // munmap is the one event that every MPI library listens for. A hook must act before the pages go, so it also hears
    // of a call that the kernel then refuses, as it does any whose address is not that of a page.
    unmap_used({range.begin + 1, range.end});
}

Error unmap_used(Range range) {
    const KeepErrno keep;
    return munmap(range.data(), range.size()) == 0 ? 0 : errno;
}

Error discard_used(Range range) {
    announce_release(range);  // MVAPICH2 does not listen for madvise
    const KeepErrno keep;
    return madvise(range.data(), range.size(), MADV_DONTNEED) == 0 ? 0 : errno;
}

void make_writable(Range range) {
    call(SYS_mprotect, range.begin, range.size(), PROT_READ | PROT_WRITE);
}

void forget_advice(Range range) {
    for (const int advice : {MADV_DOFORK, MADV_KEEPONFORK, MADV_DODUMP})
        call(SYS_madvise, range.begin, range.size(), advice);
}

bool remap(Range from, Range to) {
    return call(SYS_mremap, from.begin, from.size(), to.size(), MREMAP_MAYMOVE | MREMAP_FIXED, to.begin) >= 0;
}

bool map_again(Range range) {
    return map_anonymous(range.begin, range.size(), MAP_PRIVATE | MAP_FIXED) == range;
}

Bytes address_space_limit() {
    const auto limit_of = [](int resource) {
        rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
        call(SYS_prlimit64, 0, resource, 0, &limit);
        return limit.rlim_cur == RLIM_INFINITY ? kUnlimited : Bytes{limit.rlim_cur};
    };
    return std::min(limit_of(RLIMIT_AS), limit_of(RLIMIT_DATA));
}

Error bind(Range range, plan::Binding binding, const NodeSet& nodes) {
    const int mode = policy_mode(binding, nodes);
    const bool has_nodes = mode != MPOL_LOCAL && mode != MPOL_DEFAULT;
    return error_of(call(SYS_mbind, range.begin, range.size(), mode, has_nodes ? nodes.mask() : nullptr,
                         has_nodes ? NodeSet::kMaxNodeArgument : 0, 0));
}

Policy policy_at(Address address) {
    using enum plan::Binding;
    int mode = MPOL_DEFAULT;
    Policy policy;
    call(SYS_get_mempolicy, &mode, policy.nodes.mask(), NodeSet::kMaxNodeArgument, address, MPOL_F_ADDR);
    if (mode == kPreferredMany) mode = MPOL_PREFERRED;
    for (const plan::Binding binding : {kLocal, kPrefer, kBind, kInterleave}) {
        if (policy_mode(binding, {0}) == mode) policy.binding = binding;
    }
    return policy;
}

std::optional<NodeSet> allowed_nodes() {
    NodeSet nodes;
    if (call(SYS_get_mempolicy, 0, nodes.mask(), NodeSet::kMaxNodeArgument, 0, MPOL_F_MEMS_ALLOWED) < 0) return {};
    return nodes;
}

Error advise_huge_pages(Range range, bool wanted) {
    return error_of(call(SYS_madvise, range.begin, range.size(), wanted ? MADV_HUGEPAGE : MADV_NOHUGEPAGE));
}

Error lock_pages(Range range) {
    return error_of(call(SYS_mlock2, range.begin, range.size(), MLOCK_ONFAULT));
}

void unlock_pages(Range range) {
    call(SYS_munlock, range.begin, range.size());
}

Error populate(Range range) {
    return error_of(call(SYS_madvise, range.begin, range.size(), kPopulateWrite));
}

bool is_readable(Address word) {
    // The kernel reads the signal set before it rejects the request, and no sandbox forbids this call.
    constexpr int kNoSuchRequest = -1;
    return word != 0 && call(SYS_rt_sigprocmask, kNoSuchRequest, word, 0, sizeof(std::uint64_t)) != -EFAULT;
}

}  // namespace memplace::os
