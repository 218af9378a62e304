#include "interposer/arena/thread_cache.h"

#include <algorithm>
#include <atomic>
#include <utility>

namespace memplace::arena {
namespace {

constexpr Bytes kMostStockedPerClass = 32 * kKiB;
// The bins of all threads together may hold the first, and the second for each CPU.
constexpr Bytes kMostStocked = 8 * kMiB;
constexpr Bytes kMoreStockedPerCpu = 512 * kKiB;
// Beyond that, a thread has what glibc's own cache would give it.
constexpr Bytes kLargestAlwaysStocked = kKiB;
constexpr std::size_t kLeastCapacity = 8;

constinit std::atomic<Bytes> stocked{0};
constinit std::atomic<int> highest_cpu{0};

}  // namespace

std::size_t ThreadCache::full_capacity(unsigned size_class) {
    return std::clamp<std::size_t>(kMostStockedPerClass / size_of(size_class), 2, kLargestStock);
}

void ThreadCache::serve(Heap& heap, int cpu, bool on_any_cpu) {
    if (heap_ != &heap) drain();
    heap_ = &heap;
    tag_ = heap.slabs.tag();
    cpu_mask_ = on_any_cpu ? 0 : ~0;
    cpu_ = cpu & cpu_mask_;
    if (cpu > highest_cpu) highest_cpu = cpu;
}

void ThreadCache::drain() {
    for (unsigned size_class = 0; heap_ != nullptr && size_class < kSizeClasses; ++size_class) {
        if (capacity(size_class) == 0) continue;
        if (capacity(size_class) == full_capacity(size_class)) stocked -= capacity(size_class) * size_of(size_class);
        const std::span blocks = stock(size_class);
        top_[size_class] = limit_[size_class] = bottom_[size_class];
        heap_->slabs.give_back(size_class, blocks);
    }
}

void ThreadCache::set_capacity(unsigned size_class) {
    if (bottom_[size_class] == nullptr)
        top_[size_class] = bottom_[size_class] = limit_[size_class] = stocks_[size_class].data();
    const std::size_t full = full_capacity(size_class);
    if (capacity(size_class) == full) return;
    if (stocked < kMostStocked + kMoreStockedPerCpu * static_cast<Bytes>(highest_cpu + 1)) {
        stocked += full * size_of(size_class);
        limit_[size_class] = bottom_[size_class] + full;
    } else if (size_of(size_class) <= kLargestAlwaysStocked) {
        limit_[size_class] = bottom_[size_class] + kLeastCapacity;
    }
}

void* ThreadCache::refill(unsigned size_class) {
    set_capacity(size_class);
    const std::span room(bottom_[size_class], std::max<std::size_t>(capacity(size_class) / 2, 1));
    const std::span taken = room.first(heap_->slabs.take(size_class, room));
    if (taken.empty()) return nullptr;
    std::ranges::reverse(taken);  // so that they come out in rising order
    top_[size_class] = &taken.back();
    return taken.back();
}

void ThreadCache::give(unsigned size_class, void* block) {
    set_capacity(size_class);
    if (capacity(size_class) == 0) return heap_->slabs.give_back(size_class, {&block, 1});
    if (top_[size_class] == limit_[size_class]) {
        const std::span blocks = stock(size_class);
        const std::size_t older = blocks.size() / 2;
        heap_->slabs.give_back(size_class, blocks.first(older));
        top_[size_class] = std::ranges::copy(blocks.subspan(older), bottom_[size_class]).out;
    }
    *top_[size_class]++ = block;
}

}  // namespace memplace::arena
