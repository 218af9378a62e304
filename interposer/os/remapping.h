// Changes what lies at addresses that are in use. Each call is one step for other threads: they see the old mapping or
// the new one, and never a hole. Safe in a signal handler; none allocates or changes errno.
#pragma once

#include <bitset>
#include <cstdint>

#include "interposer/os/error.h"
#include "policy/base/units.h"

namespace memplace::os {

enum class Access : std::uint8_t { kNone, kRead, kReadWrite };

Error protect(Range range, Access access);
/// Replaces the range with zeroes.
Error map_zeroes_over(Range range, Access access);
/// Replaces what lies at `to` with the mapping `from`.
Error move_mapping(Range from, Address to);
/// The same, but `from` is gone on failure too.
Error replace_with_draft(Range from, Address to);
/// Zeroed private memory that starts at a multiple of its size, which is a power of two. Empty on failure.
Range map_aligned(Bytes size);
/// Memory that reads as zeroes in a forked child, however it was forked. Empty before Linux 4.14.
Range map_wiped_on_fork(Bytes size);

/// Enters the range's pages in the page table, as reading them would.
void populate_for_reading(Range range);
/// Whether any page of at most 2 MiB is in memory.
bool has_resident_pages(Range range);
/// Which pages of at most 2 MiB take memory of this process's own, rather than a file's or none. Those that it shares
/// with a forked child do not count, and neither does any if the kernel will not say.
std::bitset<512> own_pages(Range range);
/// How many pages of at most 2 MiB are in the page table.
std::size_t mapped_pages(Range range);
/// How many mappings a process may have.
std::uint64_t most_mappings();

}  // namespace memplace::os
