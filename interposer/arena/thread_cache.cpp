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
constexpr std::uint32_t kLeastCapacity = 8;

constinit std::atomic<Bytes> stocked{0};
constinit std::atomic<int> highest_cpu{0};

std::uint32_t full_capacity(unsigned size_class) {
    return static_cast<std::uint32_t>(std::clamp<Bytes>(kMostStockedPerClass / size_of(size_class), 2, 127));
}

}  // namespace

void ThreadCache::serve(Heap& heap, int cpu) {
    if (heap_ != &heap) drain();
    heap_ = &heap;
    cpu_ = cpu;
    if (cpu > highest_cpu) highest_cpu = cpu;
}

void ThreadCache::drain() {
    for (unsigned size_class = 0; heap_ != nullptr && size_class < kSizeClasses; ++size_class) {
        Bin& bin = bins_[size_class];
        if (bin.capacity == 0) continue;
        if (std::exchange(bin.capacity, 0) == full_capacity(size_class))
            stocked -= full_capacity(size_class) * size_of(size_class);
        heap_->slabs.give_back(size_class, {bin.blocks.data(), std::exchange(bin.count, 0)});
    }
}

void ThreadCache::set_capacity(unsigned size_class) {
    Bin& bin = bins_[size_class];
    const std::uint32_t full = full_capacity(size_class);
    if (bin.capacity == full) return;
    if (stocked < kMostStocked + kMoreStockedPerCpu * static_cast<Bytes>(highest_cpu + 1)) {
        stocked += full * size_of(size_class);
        bin.capacity = full;
    } else if (size_of(size_class) <= kLargestAlwaysStocked) {
        bin.capacity = kLeastCapacity;
    }
}

void* ThreadCache::refill(unsigned size_class) {
    Bin& bin = bins_[size_class];
    set_capacity(size_class);
    const std::span taken(bin.blocks.data(),
                          heap_->slabs.take(size_class, {bin.blocks.data(), std::max(bin.capacity / 2, 1U)}));
    if (taken.empty()) return nullptr;
    std::ranges::reverse(taken);  // so that they come out in rising order
    bin.count = static_cast<std::uint32_t>(taken.size() - 1);
    return taken.back();
}

void ThreadCache::give(unsigned size_class, void* block) {
    Bin& bin = bins_[size_class];
    set_capacity(size_class);
    if (bin.capacity == 0) return heap_->slabs.give_back(size_class, {&block, 1});
    if (bin.count >= bin.capacity) {
        const std::uint32_t older = bin.capacity / 2;
        heap_->slabs.give_back(size_class, {bin.blocks.data(), older});
        std::copy(bin.blocks.begin() + older, bin.blocks.begin() + bin.count, bin.blocks.begin());
        bin.count -= older;
    }
    bin.blocks[bin.count++] = block;
}

}  // namespace memplace::arena
