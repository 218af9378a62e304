// The steps that allocation, release and reallocation share. For those three files only.
#pragma once

#include "interposer/runtime/decision.h"
#include "interposer/runtime/lifecycle.h"

namespace memplace::runtime {

/// Null if this allocation must go straight to the next allocator.
[[gnu::always_inline]] inline Runtime* acting_runtime(Address caller) {
    if (this_thread.busy) [[unlikely]] {
        this_thread.was_nested = true;
        return nullptr;
    }
    if (Runtime* runtime = fast_path.runtime.load(std::memory_order_acquire)) return runtime;
    if (start_early(caller) && fast_path.runtime == nullptr)
        this_thread.credit = kTiB;  // there are no pools to look after
    return fast_path.runtime;
}

[[gnu::always_inline]] inline bool may_be_watched(const Runtime* runtime, const void* block) {
    return runtime != nullptr && runtime->watcher != nullptr && runtime->watcher->may_watch(block);
}

/// Frees any block in any state of the thread, in a signal handler that interrupted us too.
void release_with_care(void* block);

// For all that follow, the thread is Busy.

/// Charges the block to the thread's credit, and looks after the pools and the files when that is used up.
[[gnu::always_inline]] inline void do_upkeep(Runtime& runtime, Bytes size) {
    constexpr Bytes kBetweenRounds = kMiB;
    if (charge(size)) return;
    this_thread.credit = kBetweenRounds;
    runtime.upkeep.tend();
    runtime.monitor.on_allocation();
}

/// Null if there is no memory.
[[gnu::always_inline]] inline arena::ThreadCache* cache_of(RuleUse& use) {
    if (use.cache == nullptr) use.cache = os::create_array<arena::ThreadCache>(1).data();
    return use.cache;
}

/// Null if the block is to stay with the next allocator.
inline arena::Arena* arena_of(const Runtime& runtime, const Decision& decision) {
    return decision.rule == Decision::kNoRule ? nullptr : runtime.arenas[decision.rule];
}

/// The return address, and the depth of the stack in a form that is the same in all threads.
[[gnu::always_inline]] inline Address key_of(const site::Caller& caller) {
    return caller.code ^ caller.stack << 52;
}

[[gnu::always_inline]] inline void* place(Runtime& runtime, arena::Arena& arena, RuleUse& use,
                                          const arena::Request& request) {
    arena::ThreadCache* cache = cache_of(use);
    void* block = cache == nullptr ? nullptr : arena.allocate(request, *cache);
    if (request.size >= arena::kLargestSmall) runtime.upkeep.after_change();
    return block;
}

/// Counts and records a block that the program is about to get.
[[gnu::always_inline]] inline void enter(Runtime& runtime, const Decision& decision, void* block, Bytes size,
                                         bool is_placed) {
    if (decision.rule != Decision::kNoRule) {
        RuleUse& use = this_thread.state->uses[decision.rule];
        if (use.blocks.load(std::memory_order_relaxed) == 0) runtime.reporter.note_match(decision.rule);
        use.count(size);
        if (!is_placed && runtime.arenas[decision.rule] != nullptr) runtime.reporter.note_unplaced(decision.rule);
    }
    if (decision.is_watched() && runtime.watcher != nullptr) {
        runtime.watcher->watch(block, size, *decision.site, decision.weight, decision.teaches);
        runtime.features.access_sampling.after_record();
    }
}

void release_to_heap(Runtime& runtime, void* block, arena::Span& span, bool may_use_cache = true);

[[gnu::always_inline]] inline void release_placed(Runtime& runtime, void* block, arena::Span& span) {
    const ThreadState* thread = this_thread.state;
    arena::ThreadCache* cache = thread == nullptr ? nullptr : thread->uses[arena::Heap::of(span).rule].cache;
    if (cache == nullptr || !cache->try_keep(block, span)) release_to_heap(runtime, block, span);
}

}  // namespace memplace::runtime
