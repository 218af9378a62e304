#include "interposer/arena/slab_heap.h"

#include <algorithm>
#include <cstdlib>

#include "interposer/arena/huge_pages.h"
#include "interposer/arena/page_map.h"
#include "interposer/os/memory.h"
#include "interposer/os/message.h"

namespace memplace::arena {
namespace {

/// The pages of smaller blocks could seldom be given back.
constexpr Bytes kSmallestHole = 4 * kKiB;

constinit std::atomic<PageMap::Tag> last_tag{0};

std::size_t take_from(Slab& slab, Bytes block_size, std::span<void*> blocks) {
    const std::size_t count = std::min<std::size_t>(blocks.size(), slab.free_count);
    std::size_t word = 0;
    for (void*& block : blocks.first(count)) {
        while (slab.is_free[word] == 0) ++word;
        const auto bit = static_cast<unsigned>(std::countr_zero(slab.is_free[word]));
        slab.is_free[word] &= slab.is_free[word] - 1;
        block = reinterpret_cast<void*>(slab.span->range.begin + (word * 64 + bit) * block_size);
    }
    slab.free_count -= static_cast<std::uint32_t>(count);
    return count;
}

}  // namespace

void abort_on_double_free(Bytes size) {
    os::say("the program has freed a block of ", size, " bytes twice, or by a wrong address");
    std::abort();
}

SlabHeap::SlabHeap(PageHeap& pages) : pages_(pages), tag_(last_tag += kSizeClasses) {}

/// Of one slab.
std::size_t SlabHeap::take_free(unsigned size_class, std::span<void*> blocks) {
    Shelf& shelf = shelves_[size_class];
    const Lock lock(shelf.mutex);
    Slab* slab = shelf.with_room.front();
    if (slab == nullptr) return 0;
    const std::size_t count = take_from(*slab, size_of(size_class), blocks);
    if (slab->free_count == 0) shelf.with_room.erase(*slab);
    return count;
}

std::size_t SlabHeap::take(unsigned size_class, std::span<void*> blocks) {
    do {
        if (const std::size_t count = take_free(size_class, blocks)) return count;
    } while (add_slab(size_class));
    return 0;
}

std::size_t SlabHeap::count_free(unsigned size_class) {
    const Lock lock(shelves_[size_class].mutex);
    std::size_t count = 0;
    for (const Slab* slab = shelves_[size_class].with_room.front(); slab != nullptr; slab = slab->next)
        count += slab->free_count;
    return count;
}

/// The blocks are taken for that time, since pages must go back with no lock held.
void SlabHeap::discard_holes() {
    const Backing& backing = pages_.backing();
    if (backing.keeps_pages() || backing.placement().lock) return;
    for (unsigned size_class = class_of(kSmallestHole); size_class < kSizeClasses; ++size_class) {
        const Bytes size = size_of(size_class);
        const std::size_t most = count_free(size_class);
        if (most * size < kMiB) continue;
        const Range room = os::map(round_up(most * sizeof(void*), os::page_size()));
        if (room.empty()) return;
        std::span blocks(static_cast<void**>(room.data()), most);
        std::size_t taken = 0;
        while (const std::size_t more = take_free(size_class, blocks.subspan(taken))) taken += more;
        blocks = blocks.first(taken);
        for (std::size_t next = 0; next < taken;) {
            Range hole{address_of(blocks[next]), address_of(blocks[next])};
            for (; next < taken && address_of(blocks[next]) == hole.end; ++next) hole.end += size;
            if (hole = hole.interior(os::page_size()); hole.empty()) continue;
            withdraw_huge_pages(hole);
            backing.discard(hole);
        }
        give_back(size_class, blocks);
        os::unmap(room);
    }
}

Bytes SlabHeap::free_bytes() {
    Bytes total = 0;
    for (unsigned size_class = 0; size_class < kSizeClasses; ++size_class) {
        const Lock lock(shelves_[size_class].mutex);
        for (const Slab* slab = shelves_[size_class].with_room.front(); slab != nullptr; slab = slab->next)
            total += slab->span->range.size() - (slab->capacity - slab->free_count) * size_of(size_class);
    }
    return total;
}

bool SlabHeap::add_slab(unsigned size_class) {
    const Bytes block_size = size_of(size_class);
    const Bytes size = round_up(std::max(Slab::kSmallest, 8 * block_size), os::page_size());
    Span* span = pages_.take({size, os::page_size(), 0, {.site = size_class + 1}}).span;
    if (span == nullptr) return false;
    {
        Shelf& shelf = shelves_[size_class];
        const Lock lock(shelf.mutex);
        if (Slab* slab = shelf.records.take()) {
            slab->span = span;
            slab->free_count = slab->capacity =
                static_cast<std::uint32_t>(std::min(size / block_size, slab->is_free.size() * 64));
            std::fill_n(slab->is_free.begin(), slab->capacity / 64, ~std::uint64_t{0});
            if (slab->capacity % 64 != 0)
                slab->is_free[slab->capacity / 64] = (std::uint64_t{1} << slab->capacity % 64) - 1;
            span->slab = slab;
            span->size_class = static_cast<std::uint8_t>(size_class);
            PageMap::set_tag(span->range, tag_ + size_class);
            shelf.with_room.push(*slab);
            return true;
        }
    }
    pages_.give_back(*span);
    return false;
}

void SlabHeap::give_back(unsigned size_class, std::span<void* const> blocks) {
    Shelf& shelf = shelves_[size_class];
    const auto block_size = static_cast<std::uint32_t>(size_of(size_class));
    if (block_size >= kSmallestHole) totals.freed_into_slabs += block_size * blocks.size();
    List<Span> emptied;
    {
        const Lock lock(shelf.mutex);
        for (void* block : blocks) {
            Span& span = *PageMap::at(address_of(block));
            Slab& slab = *span.slab;
            const auto index = static_cast<std::uint32_t>(address_of(block) - span.range.begin) / block_size;
            const std::uint64_t bit = std::uint64_t{1} << index % 64;
            if ((slab.is_free[index / 64] & bit) != 0) abort_on_double_free(block_size);
            slab.is_free[index / 64] |= bit;
            if (slab.free_count++ == 0) shelf.with_room.push(slab);
            const bool is_the_last = slab.previous == nullptr && slab.next == nullptr;  // it stays, for the next block
            if (slab.free_count < slab.capacity || is_the_last) continue;
            shelf.with_room.erase(slab);
            shelf.records.give(slab);
            PageMap::set_tag(span.range, 0);
            emptied.push(span);
        }
    }
    while (Span* span = emptied.front()) {
        emptied.erase(*span);
        pages_.give_back(*span);
    }
}

}  // namespace memplace::arena
