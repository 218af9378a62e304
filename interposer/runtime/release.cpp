// Frees a block that may be placed or watched.

#include "interposer/runtime/allocation.h"
#include "interposer/runtime/next.h"
#include "interposer/runtime/steps.h"

namespace memplace::runtime {

void release_by_address(void* block) {
    const record::Watcher* watcher = fast_path.sole_watcher.load(std::memory_order_acquire);
    if (watcher != nullptr && !watcher->may_watch(block)) return next.free(block);
    arena::Span* span = arena::PageMap::owner_of(block);
    Runtime* runtime = fast_path.runtime.load(std::memory_order_acquire);
    if (this_thread.busy || runtime == nullptr || may_be_watched(runtime, block)) return release_with_care(block);
    if (span == nullptr) return next.free(block);
    const Busy busy;
    release_placed(*runtime, block, *span);
}

[[gnu::noinline]] void release_with_care(void* block) {
    // Under one of our locks, or in a child that has given the runtime up, a placed block can only be left.
    Runtime* runtime = os::thread_holds_lock() ? nullptr : fast_path.runtime.load(std::memory_order_acquire);
    arena::Span* span = arena::PageMap::owner_of(block);
    if (runtime != nullptr) {
        // A signal handler, or a hook on munmap, may have interrupted the thread in the midst of its cache.
        const bool is_nested = this_thread.busy;
        const Busy busy;
        if (may_be_watched(runtime, block)) {
            if (const auto watched = runtime->watcher->detach(block)) runtime->watcher->count_death(*watched);
        }
        if (span != nullptr)
            is_nested ? release_to_heap(*runtime, block, *span, false) : release_placed(*runtime, block, *span);
    }
    if (span == nullptr) next.free(block);
}

[[gnu::noinline]] void release_to_heap(Runtime& runtime, void* block, arena::Span& span, bool may_use_cache) {
    const std::size_t rule = arena::Heap::of(span).rule;
    runtime.reporter.before_release(rule);
    // Smaller blocks have used up credit, which brings the upkeep round often enough.
    if (span.range.size() >= kMiB) runtime.upkeep.tend(span.range.size());
    ThreadState* thread = may_use_cache && span.state == arena::Span::State::kSlab ? runtime.threads.own() : nullptr;
    runtime.arenas[rule]->release(block, span, thread == nullptr ? nullptr : cache_of(thread->uses[rule]));
    runtime.upkeep.after_change();
}

}  // namespace memplace::runtime
