// Address space and memory policy. Any thread may call these; none allocates or changes errno.
//
// The policy calls go to the kernel directly. libnuma's are the same bare system calls, and loading it would add a
// constructor that allocates and reads files to every process.
#pragma once

#include <optional>

#include "interposer/os/error.h"
#include "policy/base/node_set.h"
#include "policy/base/units.h"
#include "policy/plan/placement.h"

namespace memplace::os {

Bytes page_size();
/// Of a transparent huge page: 2 MiB on x86-64, but 512 MiB on aarch64 with pages of 64 KiB. The first call reads it
/// from the kernel.
Bytes huge_page_size();

/// Zeroed private memory, at `hint` if that is free. `huge_page`, if not 0, takes it from that reserved pool.
/// The range is empty on failure.
Range map(Bytes size, Address hint = 0, Bytes huge_page = 0);
/// Zeroed memory that a forked child shares.
Range map_shared(Bytes size);
/// Addresses without access or memory, at `hint` if that is free.
Range map_inaccessible(Bytes size, Address hint = 0);
/// The same exactly there, and out of core dumps. False if any of it is in use.
bool reserve_unused(Range range);

/// For memory that the program never saw.
void unmap(Range range);
/// Makes the range read as zeroes, past the hooks of MPI libraries.
void discard(Range range);
/// Takes a new mapping that is `alignment` bytes too large, or empty, and unmaps them so that the rest is aligned.
Range trim_to_alignment(Range roomy, Bytes alignment);

// These three give up memory that the program has used. They go through libc's symbols, where MPI libraries listen
// and may allocate, so the caller must hold no lock.

/// Tells the registration caches that the range's pages are about to be replaced, and changes nothing itself.
void announce_release(Range range);
Error unmap_used(Range range);
/// The range reads as zeroes afterwards.
Error discard_used(Range range);

/// Undoes what the program may have done with mprotect.
void make_writable(Range range);
/// Undoes what it may have done with madvise, to forks and core dumps.
void forget_advice(Range range);
/// Makes `from`, which lies in one mapping, the start of a mapping in place of `to`, and leaves a hole. If that fails,
/// `to` may have been unmapped: map_again repairs that.
bool remap(Range from, Range to);
bool map_again(Range range);
/// The lower of RLIMIT_AS and RLIMIT_DATA, or kUnlimited.
Bytes address_space_limit();

/// The kernel's number for it.
int policy_mode(plan::Binding binding, const NodeSet& nodes);
/// Governs the pages that are faulted in from now on.
Error bind(Range range, plan::Binding binding, const NodeSet& nodes);
struct Policy {
    bool operator==(const Policy&) const = default;

    plan::Binding binding = plan::Binding::kNone;
    NodeSet nodes;
};
/// Of the mapping at that address. It has no binding if the kernel will not say.
Policy policy_at(Address address);
/// Nothing if the kernel will not say.
std::optional<NodeSet> allowed_nodes();
Error advise_huge_pages(Range range, bool wanted);
/// Locks each page when it is first touched, so that first touch still decides its node.
Error lock_pages(Range range);
void unlock_pages(Range range);
/// Faults the range in, and fails where touching it would raise SIGBUS. EINVAL before Linux 5.14.
Error populate(Range range);

bool is_readable(Address word);

}  // namespace memplace::os
