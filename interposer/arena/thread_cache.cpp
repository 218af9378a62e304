#include "interposer/arena/thread_cache.h"

#include <algorithm>
#include <utility>

namespace memplace::arena {
namespace {

constexpr Bytes kMostStockedPerClass = 32 * kKiB;
/// Using a larger block takes so long that a lock for it does not show.
constexpr Bytes kLargestMedium = 256 * kKiB;

template <typename Bin>
void set_capacity(Bin& bin, unsigned size_class) {
    bin.capacity =
        static_cast<std::uint32_t>(std::clamp<Bytes>(kMostStockedPerClass / size_of(size_class), 2, bin.blocks.size()));
}

}  // namespace

void ThreadCache::serve(Heap& heap, int cpu) {
    for (unsigned size_class = 0; heap_ != nullptr && heap_ != &heap && size_class < kSizeClasses; ++size_class) {
        Bin& bin = bins_[size_class];
        if (bin.count > 0) heap_->slabs.give_back(size_class, {bin.blocks.data(), std::exchange(bin.count, 0)});
    }
    for (Span*& block : medium_) {
        if (block != nullptr && heap_ != &heap) heap_->give_back(*std::exchange(block, nullptr));
    }
    heap_ = &heap;
    cpu_ = cpu;
}

Span* ThreadCache::take_medium(Bytes size, Bytes alignment) {
    for (Span*& block : medium_) {
        if (block == nullptr || block->range.size() < size || block->range.size() > size + size / 8) continue;
        if ((block->range.begin & (alignment - 1)) == 0) return std::exchange(block, nullptr);
    }
    return nullptr;
}

bool ThreadCache::keep_medium(Span& block) {
    const Bytes size = block.range.size();
    if (size > kLargestMedium || heap_->needs_untouched_pages(size, Span::State::kBlock)) return false;
    if (std::ranges::find(medium_, &block) != medium_.end()) abort_on_double_free(size);
    Span* displaced = &block;
    for (auto slot = medium_.begin(); displaced != nullptr && slot != medium_.end(); ++slot)
        std::swap(displaced, *slot);
    if (displaced != nullptr) heap_->give_back(*displaced);
    return true;
}

bool ThreadCache::refill(unsigned size_class) {
    Bin& bin = bins_[size_class];
    set_capacity(bin, size_class);
    // Taking may give pages back to the kernel, and a hook on that may free a block into this bin.
    decltype(bin.blocks) fresh;
    const std::span taken(fresh.data(), heap_->slabs.take(size_class, {fresh.data(), bin.capacity / 2}));
    for (std::size_t i = taken.size(); i-- > 0;) give(size_class, taken[i]);  // so that they come out in rising order
    return bin.count > 0;
}

void ThreadCache::make_room(unsigned size_class) {
    Bin& bin = bins_[size_class];
    set_capacity(bin, size_class);
    while (bin.count >= bin.capacity) {
        // The older half goes. It leaves the bin first, for the same reason.
        const std::uint32_t count = bin.capacity / 2;
        decltype(bin.blocks) older;
        std::copy_n(bin.blocks.begin(), count, older.begin());
        std::copy(bin.blocks.begin() + count, bin.blocks.begin() + bin.count, bin.blocks.begin());
        bin.count -= count;
        heap_->slabs.give_back(size_class, {older.data(), count});
    }
}

}  // namespace memplace::arena
