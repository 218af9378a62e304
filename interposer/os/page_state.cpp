#include "interposer/os/page_state.h"

#include <numaif.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>

#include "interposer/os/memory.h"
#include "interposer/os/process.h"
#include "interposer/os/syscall.h"

namespace memplace::os {
namespace {

// Older headers lack these.
constexpr int kColdAdvice = 20;
constexpr int kCollapseAdvice = 25;
constexpr int kWeightedInterleave = 6;
constexpr int kPolicyFlags = 7 << 13;

/// Calls `each` with the parts of the range, of at most `pages` pages, and adds up the pages that it counts.
Bytes count_in_parts(Range range, std::size_t pages, const auto& each) {
    const Bytes step = pages * page_size();
    Bytes counted = 0;
    for (Address begin = range.begin; begin < range.end; begin += step)
        counted += static_cast<Bytes>(each(Range{begin, std::min(begin + step, range.end)}));
    return counted * page_size();
}

Usage usage_of(int whom) {
    rusage usage{};
    call(SYS_getrusage, whom, &usage);
    const auto microseconds =
        (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1'000'000 + usage.ru_utime.tv_usec + usage.ru_stime.tv_usec;
    return {static_cast<Nanoseconds>(microseconds) * 1000,
            static_cast<std::uint64_t>(usage.ru_minflt + usage.ru_majflt)};
}

}  // namespace

Bytes touched_bytes(Range range) {
    std::array<unsigned char, 512> pages;  // small, since this runs on the program's stack
    // An emulator with larger pages than its host's fills in a byte for each of the host's.
    const Bytes most_at_once = pages.size() * 4 * kKiB;
    return count_in_parts(range, most_at_once / page_size(), [&](Range part) {
        if (call(SYS_mincore, part.begin, part.size(), pages.data()) != 0) return std::ptrdiff_t{0};
        return std::ranges::count_if(std::span(pages).first(part.size() / page_size()),
                                     [](unsigned char page) { return (page & 1) != 0; });
    });
}

bool is_one_mapping(Range range) {
    // A range can never grow in place over a mapped page, but the kernel first checks that it lies in one mapping.
    return call(SYS_mremap, range.begin, range.size(), range.size() + page_size(), 0) == -ENOMEM;
}

Presence PageTable::presence(Range range) const {
    constexpr std::uint64_t kPresent = std::uint64_t{1} << 63;
    constexpr std::uint64_t kOfFile = std::uint64_t{1} << 61;
    constexpr std::uint64_t kExclusive = std::uint64_t{1} << 56;
    constexpr std::uint64_t kMostWindows = 128;
    std::array<std::uint64_t, 512> entries;
    constexpr std::uint64_t kEntry = sizeof entries[0];
    const std::uint64_t page = page_size();
    const std::uint64_t pages = range.size() / page;
    const std::uint64_t step = std::max<std::uint64_t>(entries.size(), pages / kMostWindows);
    Presence found;
    for (std::uint64_t first = 0; first < pages; first += step) {
        const std::uint64_t stands_for = std::min(step, pages - first);
        const std::uint64_t wanted = std::min<std::uint64_t>(entries.size(), stands_for);
        const Bytes size = file_.read_at((range.begin / page + first) * kEntry, entries.data(), wanted * kEntry);
        const auto bytes_with = [&](std::uint64_t asked, std::uint64_t answer) -> Bytes {
            const auto count = std::ranges::count_if(std::span(entries).first(size / kEntry),
                                                     [&](std::uint64_t entry) { return (entry & asked) == answer; });
            return static_cast<std::uint64_t>(count) * stands_for / wanted * page;
        };
        found.touched += bytes_with(kPresent, kPresent);
        found.anonymous += bytes_with(kPresent | kOfFile | kExclusive, kPresent | kExclusive);
        found.of_files += bytes_with(kPresent | kOfFile, kPresent | kOfFile);
    }
    return found;
}

std::optional<Node> first_touch_node() {
    int mode = MPOL_DEFAULT;
    NodeSet nodes;
    call(SYS_get_mempolicy, &mode, nodes.mask(), NodeSet::kMaxNodeArgument, 0, 0);
    mode &= ~kPolicyFlags;
    if (nodes.size() > 1 && (mode == MPOL_INTERLEAVE || mode == kWeightedInterleave)) return std::nullopt;
    const Node here = current_node();
    return nodes.empty() || nodes.contains(here) ? here : *nodes.begin();
}

bool can_collapse() {
    return collapse({}) == 0;  // the kernel checks the advice before it sees that there is nothing to do
}

Error collapse(Range range) {
    return error_of(call(SYS_madvise, range.begin, range.size(), kCollapseAdvice));
}

void split_huge_page(Address begin) {
    call(SYS_madvise, begin, page_size(), kColdAdvice);  // which the kernel cannot give a part of it otherwise
}

bool reads_as_zeroes(Address page) {
    std::array<std::uint64_t, 512> words;
    const iovec to{words.data(), sizeof words};
    const iovec from{reinterpret_cast<void*>(page), sizeof words};
    return call(SYS_process_vm_readv, thread_id(), &to, 1, &from, 1, 0) == sizeof words &&
           std::ranges::all_of(words, [](std::uint64_t word) { return word == 0; });
}

Usage usage_of_other_threads() {
    const Usage own = usage_of(RUSAGE_THREAD);
    const Usage all = usage_of(RUSAGE_SELF);
    return {all.cpu_time - std::min(all.cpu_time, own.cpu_time), all.page_faults - own.page_faults};
}

std::uint64_t faults_of_thread() {
    return usage_of(RUSAGE_THREAD).page_faults;
}

std::uint64_t faults_of_process() {
    return usage_of(RUSAGE_SELF).page_faults;
}

}  // namespace memplace::os
