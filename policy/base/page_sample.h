// Estimates from a sample how much of a large process's memory lies on each node. It never allocates.
//
// numa_maps is exact, but the kernel takes about 6 ms for each GiB of small pages, and holds the lock of the address
// space for a whole mapping. A sample asks move_pages for a fixed number of pages, which holds the lock for a few only.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "policy/base/hash.h"
#include "policy/base/node_set.h"
#include "policy/base/units.h"

namespace memplace {

enum class PageCount : std::uint8_t { kExact, kSampled, kRefused };

/// Of resident memory. The second holds where move_pages is refused, as in containers.
inline constexpr Bytes kMostCountedExactly = 4 * kGiB;
inline constexpr Bytes kMostCountedAtAll = 64 * kGiB;
/// Up to this many pages, the sample has them all.
inline constexpr std::uint64_t kPagesSampledBySize = 1 << 15;

/// `for_each_mapping(visit)` gives the ranges to look at, and is called twice. `locate(pages, nodes)` gives each page's
/// node, or a negative number. `each(start of the mapping, node, bytes)` gets the estimate in parts.
/// False, with no call of `each`, if `locate` does not work.
bool sample_pages(Bytes page, const auto& for_each_mapping, const auto& locate, const auto& each) {
    // Half of the sample is divided by size. The other half is divided evenly, so that a small mapping is seen well
    // too.
    constexpr std::uint64_t kHalfSample = kPagesSampledBySize;
    constexpr std::size_t kBatch = 256;
    std::array<Address, kBatch> addresses{};
    std::array<int, kBatch> nodes{};
    if (!locate(std::span(addresses).first(1), std::span(nodes).first(1))) return false;

    Bytes all_pages = 1;
    std::size_t mappings = 1;
    for_each_mapping([&](Range range) {
        all_pages += range.size() / page;
        ++mappings;
    });
    for_each_mapping([&](Range range) {
        // The mapping is cut into equal runs, and one page stands for each. Its place in the run varies, since pages
        // that are interleaved or touched with a stride have a period.
        const Bytes pages = range.size() / page;
        const Bytes runs = std::min<Bytes>(pages, 1 + kHalfSample / mappings + kHalfSample * pages / all_pages);
        const auto start_of = [&](Bytes run) { return run * pages / runs; };
        const auto length_of = [&](Bytes run) { return start_of(run + 1) - start_of(run); };
        for (Bytes first = 0; first < runs; first += kBatch) {
            const std::size_t count = std::min<Bytes>(kBatch, runs - first);
            for (std::size_t i = 0; i < count; ++i) {
                const Bytes run = first + i;
                addresses[i] = range.begin + (start_of(run) + Hash().add(run).value() % length_of(run)) * page;
            }
            if (!locate(std::span(addresses).first(count), std::span(nodes).first(count))) continue;
            for (std::size_t i = 0; i < count; ++i) {
                if (const auto node = static_cast<Node>(nodes[i]); node < kMaxNodes)
                    each(range.begin, node, length_of(first + i) * page);
            }
        }
    });
    return true;
}

}  // namespace memplace
