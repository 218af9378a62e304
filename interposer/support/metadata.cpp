#include "interposer/support/metadata.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "interposer/os/memory.h"
#include "interposer/support/lock.h"
#include "interposer/support/metadata_mappings.h"

namespace memplace::metadata {
namespace {

constexpr Bytes kChunk = kMiB;

constinit Mutex metadata_mutex;
constinit Range unused_metadata;
constinit std::array<Range, 1000> metadata_mappings{};
constinit std::atomic<std::size_t> metadata_mapping_count{0};

Range map_metadata(Bytes size) {
    const Range range = os::map(round_up(size, os::page_size()));
    if (!range.empty()) os::advise_huge_pages(range, false);  // much of it is sparse tables
    if (const std::size_t index = metadata_mapping_count++; index < metadata_mappings.size())
        metadata_mappings[index] = range;
    return range;
}

}  // namespace

void* allocate(Bytes size, Bytes alignment) {
    if (size > kChunk / 4) return map_metadata(size).data();
    const Lock lock(metadata_mutex);
    if (round_up(unused_metadata.begin, alignment) + size >= unused_metadata.end) {
        const Range chunk = map_metadata(kChunk);
        if (chunk.empty()) return nullptr;
        unused_metadata = chunk;
    }
    const Address start = round_up(unused_metadata.begin, alignment);
    unused_metadata.begin = start + size;
    return reinterpret_cast<void*>(start);
}

void for_each_mapping(Callback<Range> each) {
    for (const Range range : metadata_mappings) {
        if (range.begin != 0 && !range.empty()) each(range);
    }
}

std::string_view keep(std::string_view text) {
    const std::span<char> copy = create_array<char>(text.size() + 1);
    if (copy.empty()) return "";
    std::ranges::copy(text, copy.begin());
    return {copy.data(), text.size()};
}

}  // namespace memplace::metadata
