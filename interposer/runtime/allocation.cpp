#include "interposer/runtime/allocation.h"

#include "interposer/runtime/decision.h"
#include "interposer/runtime/lifecycle.h"
#include "interposer/runtime/next.h"

namespace memplace::runtime {
namespace {

using arena::Arena;
using arena::Span;

/// Null if this allocation must go straight to the next allocator.
[[gnu::always_inline]] inline Runtime* acting_runtime(Address caller) {
    if (this_thread.busy) [[unlikely]] {
        this_thread.was_nested = true;
        return nullptr;
    }
    if (Runtime* runtime = gate.runtime.load(std::memory_order_acquire)) [[likely]]
        return runtime;
    if (start_early(caller) && gate.runtime == nullptr) this_thread.credit = Gate::kWideOpen;
    return gate.runtime;
}

[[gnu::always_inline]] inline arena::ThreadCache* cache_of(RuleUse& use) {
    if (use.cache == nullptr) [[unlikely]]
        use.cache = os::create_array<arena::ThreadCache>(1).data();
    return use.cache;
}

Arena* arena_of(const Runtime& runtime, const Decision& decision) {
    return decision.rule == Decision::kNoRule ? nullptr : runtime.arenas[decision.rule];
}

[[gnu::always_inline]] inline void* place(Arena& arena, RuleUse& use, const arena::Request& request) {
    arena::ThreadCache* cache = cache_of(use);
    return cache == nullptr ? nullptr : arena.allocate(request, *cache);
}

/// Enters a block that the program is about to get in the books. The thread is Busy.
[[gnu::always_inline]] inline void enter(Runtime& runtime, const Decision& decision, void* block, Bytes size,
                                         bool is_placed) {
    if (decision.rule != Decision::kNoRule) {
        RuleUse& use = this_thread.state->uses[decision.rule];
        if (use.blocks.load(std::memory_order_relaxed) == 0) [[unlikely]]
            runtime.reporter.note_match(decision.rule);
        use.count(size);
        if (!is_placed && runtime.arenas[decision.rule] != nullptr) runtime.reporter.note_unplaced(decision.rule);
    }
    if (decision.is_watched() && runtime.watcher != nullptr) {
        runtime.watcher->watch(block, size, *decision.site, decision.weight, decision.teaches);
    }
}

/// The runtime, unless it cannot be used now: in a signal handler that interrupted us, or in a child that gave it up.
[[gnu::always_inline]] inline Runtime* releasing_runtime() {
    return this_thread.busy && os::thread_holds_lock() ? nullptr : gate.runtime.load(std::memory_order_acquire);
}

[[gnu::always_inline]] inline bool may_be_watched(const Runtime* runtime, const void* block) {
    return runtime != nullptr && runtime->watcher != nullptr && runtime->watcher->may_watch(block);
}

[[gnu::noinline]] void release_to_heap(Runtime& runtime, void* block, Span& span) {
    const std::size_t rule = arena::Heap::of(span).rule;
    Arena& arena = *runtime.arenas[rule];
    runtime.reporter.before_release(rule);
    // Smaller blocks have used up credit, which brings the keeper round often enough.
    if (span.range.size() >= kMiB && arena.backing().placement().pool) runtime.pools.tend(span.range.size());
    ThreadState* thread = runtime.threads.own();
    arena.release(block, span, thread == nullptr ? nullptr : cache_of(thread->uses[rule]));
}

/// The thread is Busy.
[[gnu::always_inline]] inline void release_placed(Runtime& runtime, void* block, Span& span) {
    const ThreadState* thread = this_thread.state;
    arena::ThreadCache* cache = thread == nullptr ? nullptr : thread->uses[arena::Heap::of(span).rule].cache;
    if (cache == nullptr || !cache->try_keep(block, span)) release_to_heap(runtime, block, span);
}

[[gnu::noinline]] void release_with_care(void* block) {
    Runtime* runtime = releasing_runtime();
    Span* span = arena::PageMap::owner_of(block);
    if (runtime != nullptr) {
        const Busy busy;
        if (may_be_watched(runtime, block)) {
            if (const auto watched = runtime->watcher->detach(block)) runtime->watcher->count_death(*watched);
        }
        if (span != nullptr) release_placed(*runtime, block, *span);
    }
    if (span == nullptr) next.free(block);
}

/// A block that is on its way out of an arena, or that must leave it because we cannot act now.
void* move_to_next(void* block, const Span& span, Bytes size) {
    void* moved = next.malloc(size);
    return moved == nullptr ? nullptr : std::memcpy(moved, block, std::min(size, arena::usable_size(span)));
}

/// Resizes or moves a block so that it lies in `target`. Null if it cannot. The thread is Busy.
void* move_to_arena(Runtime& runtime, Arena& target, RuleUse& use, void* block, Span* span, Bytes size) {
    const Arena* source = span == nullptr ? nullptr : runtime.arenas[arena::Heap::of(*span).rule];
    const Bytes old_size = span == nullptr ? next.malloc_usable_size(block) : arena::usable_size(*span);
    if (source != nullptr) runtime.reporter.before_release(source->backing().rule());
    if (source == &target && target.resize(*span, size)) return block;
    void* moved = place(target, use, {source == &target && size > old_size ? target.with_headroom(size) : size});
    if (moved == nullptr) return nullptr;
    if (source == nullptr) return std::memcpy(moved, block, std::min(size, old_size));
    source->move_out(moved, block, std::min(size, old_size));
    return moved;
}

}  // namespace

void* allocate_by_rules(Bytes size, Bytes alignment, bool zeroed, NextAllocation from_next, const site::Site* site) {
    const site::Caller caller = site::own_caller();
    Runtime* runtime = acting_runtime(caller.code);
    Decision decision;
    if (runtime != nullptr) {
        const Busy busy;
        ThreadState* thread = runtime->threads.own();
        if (thread != nullptr) decision = decide(*runtime, *thread, caller, size, site);
        Arena* arena = arena_of(*runtime, decision);
        void* placed =
            arena == nullptr ? nullptr : place(*arena, thread->uses[decision.rule], {size, alignment, zeroed});
        if (placed != nullptr) {
            enter(*runtime, decision, placed, size, true);
            return placed;
        }
    }
    void* block = from_next(size, alignment, caller.code);  // not while Busy, since operator new may throw
    if (block != nullptr && decision.site != nullptr) {
        const Busy busy;
        enter(*runtime, decision, block, size, false);
    }
    return block;
}

void release_by_address(void* block) {
    Span* span = arena::PageMap::owner_of(block);
    Runtime* runtime = gate.runtime.load(std::memory_order_acquire);
    if (this_thread.busy || runtime == nullptr || may_be_watched(runtime, block)) [[unlikely]]
        return release_with_care(block);
    if (span == nullptr) return next.free(block);
    const Busy busy;
    release_placed(*runtime, block, *span);
}

void* reallocate_by_rules(void* block, Bytes size) {
    const site::Caller caller = site::own_caller();
    Span* span = arena::PageMap::owner_of(block);
    if (size == 0 && span != nullptr) {
        release_with_care(block);
        return nullptr;
    }
    Runtime* runtime = acting_runtime(caller.code);
    const Busy busy;
    ThreadState* thread = runtime == nullptr ? nullptr : runtime->threads.own();
    if (thread == nullptr) {
        void* moved = span == nullptr ? next.realloc(block, size) : move_to_next(block, *span, size);
        if (span != nullptr && moved != nullptr) release_with_care(block);
        return moved;
    }

    Decision decision = size == 0 ? Decision{} : decide(*runtime, *thread, caller, size, nullptr);
    if (decision.rule == Decision::kNoRule && span != nullptr) {
        // An object keeps its place when other code resizes it, unless it leaves its rule's sizes.
        const std::size_t rule = arena::Heap::of(*span).rule;
        if (runtime->plan.rules[rule].takes(size)) decision.rule = rule;
    }
    const auto watched = may_be_watched(runtime, block) ? runtime->watcher->detach(block) : std::nullopt;
    Arena* target = arena_of(*runtime, decision);
    void* placed =
        target == nullptr ? nullptr : move_to_arena(*runtime, *target, thread->uses[decision.rule], block, span, size);
    void* result = placed != nullptr ? placed
                   : span == nullptr ? next.realloc(block, size)
                                     : move_to_next(block, *span, size);
    if (result == nullptr && size > 0) {
        if (watched) runtime->watcher->reattach(*watched);
        return nullptr;
    }
    if (watched) runtime->watcher->count_death(*watched);
    if (span != nullptr && result != block) release_placed(*runtime, block, *span);
    if (span == nullptr && placed != nullptr) next.free(block);
    if (result != nullptr) enter(*runtime, decision, result, size, placed != nullptr);
    return result;
}

}  // namespace memplace::runtime
