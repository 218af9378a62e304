// What the kernel knows of pages and of the process's use of them. Any thread may call these; none allocates or
// changes errno.
#pragma once

#include <optional>

#include "interposer/os/file.h"
#include "policy/base/node_set.h"
#include "policy/base/units.h"

namespace memplace::os {

/// How much of the range has been read or written.
Bytes touched_bytes(Range range);

/// Whether the kernel has the whole range in one mapping, so that all of it has the same protection, advice and policy.
/// The page after the range must be mapped.
bool is_one_mapping(Range range);

/// How much of a range is in the page table.
struct Presence {
    Bytes touched = 0;    ///< also pages that have only been read, and those that a forked child shares
    Bytes anonymous = 0;  ///< of this process alone
    Bytes of_files = 0;   ///< or of shared memory
};

/// The kernel's page table of this process.
class PageTable {
public:
    PageTable() : file_("/proc/self/pagemap", File::Mode::kRead) {}
    Error error() const { return file_.error(); }

    /// How much of the range is anonymous memory of this process alone. That leaves out pages that have only been read,
    /// and those that a forked child shares.
    Bytes private_bytes(Range range) const { return presence(range).anonymous; }
    /// A range of over 256 MiB is judged by a sample.
    Presence presence(Range range) const;

private:
    File file_;
};

/// Where a page goes if the calling thread touches it now, by its CPU and its own memory policy. Nothing if that policy
/// interleaves.
std::optional<Node> first_touch_node();

/// Whether the kernel has MADV_COLLAPSE, from Linux 6.1 on.
bool can_collapse();
/// Copies the range into huge pages. It must not have been advised against them. Each needs one page at least, and goes
/// to the node that has most. For a view of a memory file this works whatever the system's setting.
Error collapse(Range range);

/// Turns a huge page into small ones. From Linux 6.12 on, those that hold only zeroes are then given back.
void split_huge_page(Address begin);
/// For a page that may become unreadable at any time. False if it is, or if the kernel will not copy it for us.
bool reads_as_zeroes(Address page);

/// What the process's other threads have used so far.
struct Usage {
    Nanoseconds cpu_time = 0;
    std::uint64_t page_faults = 0;
};
Usage usage_of_other_threads();

/// Page faults so far.
std::uint64_t faults_of_thread();
std::uint64_t faults_of_process();

}  // namespace memplace::os
