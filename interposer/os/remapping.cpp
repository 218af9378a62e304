#include "interposer/os/remapping.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>

#include "interposer/os/file.h"
#include "interposer/os/memory.h"
#include "interposer/os/syscall.h"
#include "policy/base/fields.h"

namespace memplace::os {
namespace {

constexpr int kPopulateRead = 22;  // older headers lack it

int protection_of(Access access) {
    return access == Access::kNone ? PROT_NONE : access == Access::kRead ? PROT_READ : PROT_READ | PROT_WRITE;
}

/// The rest are 0, as are all if the kernel will not say.
std::array<std::uint64_t, 512> page_table_entries(Range range) {
    std::array<std::uint64_t, 512> entries{};
    const std::size_t count = std::min<std::size_t>(range.size() / page_size(), entries.size());
    File("/proc/thread-self/pagemap", File::Mode::kRead)
        .read_at(range.begin / page_size() * sizeof entries[0], entries.data(), count * sizeof entries[0]);
    return entries;
}

}  // namespace

Error protect(Range range, Access access) {
    return error_of(call(SYS_mprotect, range.begin, range.size(), protection_of(access)));
}

Error map_zeroes_over(Range range, Access access) {
    const bool is_reservation = access == Access::kNone;
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | (is_reservation ? MAP_NORESERVE : 0);
    const Error error = error_of(call(SYS_mmap, range.begin, range.size(), protection_of(access), flags, -1, 0));
    if (is_reservation) call(SYS_madvise, range.begin, range.size(), MADV_DONTDUMP);  // so that it joins its neighbours
    return error;
}

Error move_mapping(Range from, Address to) {
    return error_of(call(SYS_mremap, from.begin, from.size(), from.size(), MREMAP_MAYMOVE | MREMAP_FIXED, to));
}

Error replace_with_draft(Range from, Address to) {
    const Error error = move_mapping(from, to);
    if (error != 0) unmap(from);
    return error;
}

Range map_aligned(Bytes size) {
    return trim_to_alignment(map(2 * size), size);
}

Range map_wiped_on_fork(Bytes size) {
    const Range range = map(round_up(size, page_size()));
    if (range.empty() || call(SYS_madvise, range.begin, range.size(), MADV_WIPEONFORK) == 0) return range;
    unmap(range);
    return {};
}

void populate_for_reading(Range range) {
    call(SYS_madvise, range.begin, range.size(), kPopulateRead);
}

bool has_resident_pages(Range range) {
    std::array<unsigned char, 2 * kMiB / (4 * kKiB)> resident{};
    return call(SYS_mincore, range.begin, std::min(range.size(), 2 * kMiB), resident.data()) == 0 &&
           std::ranges::any_of(resident, [](unsigned char page) { return (page & 1) != 0; });
}

std::bitset<512> own_pages(Range range) {
    constexpr std::uint64_t kMappedOnce = std::uint64_t{1} << 56;
    constexpr std::uint64_t kOfFile = std::uint64_t{1} << 61;
    constexpr std::uint64_t kSwapped = std::uint64_t{1} << 62;
    std::bitset<512> own;
    for (std::size_t page = 0; const std::uint64_t entry : page_table_entries(range))
        own[page++] = (entry & kOfFile) == 0 && (entry & (kMappedOnce | kSwapped)) != 0;
    return own;
}

std::size_t mapped_pages(Range range) {
    const auto is_present = [](std::uint64_t entry) { return entry >> 63 != 0; };
    return static_cast<std::size_t>(std::ranges::count_if(page_table_entries(range), is_present));
}

std::uint64_t most_mappings() {
    constexpr std::uint64_t kUsual = 65530;
    std::array<char, 24> text{};
    const Bytes size = File("/proc/sys/vm/max_map_count", File::Mode::kRead).read_at(0, text.data(), text.size());
    return size == 0 ? kUsual : number_in({text.data(), size});
}

}  // namespace memplace::os
