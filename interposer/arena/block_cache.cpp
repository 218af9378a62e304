#include "interposer/arena/block_cache.h"

#include <span>

#include "interposer/arena/page_map.h"
#include "interposer/os/process.h"

namespace memplace::arena {
namespace {

constexpr unsigned kSizeShift = 48;

constexpr Bytes kLargestMedium = 272 * kKiB;

// These two are for all CPUs and heaps together, and bound the memory in the caches.
constinit std::atomic<int> extra_slots_left{32};
constinit std::atomic<std::int64_t> large_bytes_left{9 * kMiB};

Span* span_in(std::uint64_t slot) {
    return reinterpret_cast<Span*>(slot & ((std::uint64_t{1} << kSizeShift) - 1));
}

}  // namespace

BlockCache::Shard& BlockCache::own_shard() {
    return shards_[static_cast<unsigned>(os::current_cpu()) % shards_.size()];
}

Span* BlockCache::take(Bytes size) {
    for (Slot& slot : own_shard().slots) {
        std::uint64_t seen = slot.load(std::memory_order_relaxed);
        const Bytes has = (seen >> kSizeShift) * PageMap::kPage;
        if (has >= size && has <= size + size / 8 && slot.compare_exchange_strong(seen, 0)) return span_in(seen);
    }
    return nullptr;
}

Span* BlockCache::keep(Span& span) {
    Shard& shard = own_shard();
    const std::uint64_t entry = address_of(&span) | span.range.size() / PageMap::kPage << kSizeShift;
    if (const Bytes size = span.range.size(); size > kLargestMedium) {
        const auto more = static_cast<std::int64_t>(size) - shard.large_limit;
        if (more > 0 && (large_bytes_left < more || large_bytes_left.fetch_sub(more) < more)) return &span;
        if (more > 0) shard.large_limit = static_cast<std::uint32_t>(size);
        return span_in(shard.slots.back().exchange(entry));
    }
    const std::size_t most = shard.slots.size() - 1;
    const std::size_t usable = std::min<std::size_t>(1U + shard.extra_slots, most);
    for (Slot& slot : std::span(shard.slots).first(usable)) {
        if (slot.load(std::memory_order_relaxed) == 0) return span_in(slot.exchange(entry));
    }
    const bool grows = usable < most && extra_slots_left > 0 && extra_slots_left.fetch_sub(1) > 0;
    if (grows) ++shard.extra_slots;
    return span_in(shard.slots[grows ? usable : shard.turn++ % usable].exchange(entry));
}

void BlockCache::drain(Callback<Span&> each) {
    for (Shard& shard : shards_) {
        for (Slot& slot : shard.slots) {
            if (slot.load(std::memory_order_relaxed) == 0) continue;
            if (Span* span = span_in(slot.exchange(0))) each(*span);
        }
    }
}

}  // namespace memplace::arena
