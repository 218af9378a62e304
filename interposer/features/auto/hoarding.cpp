#include "interposer/features/auto/hoarding.h"

namespace memplace::automatic {
namespace {

/// glibc keeps up to 256 KiB free at the top of its heap.
constexpr Bytes kTopOfHeap = 512 * kKiB;

}  // namespace

bool Hoarding::is_of_interest(Range block) {
    const Range heap = arena::main_heap();
    if (!heap.contains(block.begin) || heap.end - block.begin > kTopOfHeap) return false;
    const site::Site* last_site = top_site_.load(std::memory_order_relaxed);
    // Had the last block been freed, this one would have taken its place.
    if (block.begin >= top_end_.load(std::memory_order_relaxed)) {
        if (last_site != nullptr) last_site->held += top_size_.load();
        patience_ = kPatience;
    }
    top_end_.store(block.end, std::memory_order_relaxed);
    top_site_.store(nullptr, std::memory_order_relaxed);
    if (patience_.load(std::memory_order_relaxed) <= 0) return false;
    --patience_;
    return true;
}

void* Hoarding::replace(Bytes size, const site::Site& site) {
    arena::Hoard* hoard = holds_much(site) ? arena_.hoard_of(site) : nullptr;
    if (hoard == nullptr) {
        top_size_ = size;
        top_site_ = &site;
        return nullptr;
    }
    const arena::Hoard::Taken taken = hoard->take(size);
    if (taken.is_at_peak) patience_ = kPatience;
    return taken.block;
}

}  // namespace memplace::automatic
