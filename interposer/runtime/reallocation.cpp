// Resizes a block. It is matched anew, so it may move into an arena, out of one, or from one to another.

#include "interposer/runtime/allocation.h"
#include "interposer/runtime/next.h"
#include "interposer/runtime/steps.h"

namespace memplace::runtime {
namespace {

using arena::Arena;
using arena::Span;

// Both leave the old block to the caller, unless it is the next allocator's and stays so. Both give null on failure.

void* resize_by_next(void* block, const Span* span, Bytes size) {
    if (span == nullptr) return next.realloc(block, size);
    void* moved = next.malloc(size);
    return moved == nullptr ? nullptr : std::memcpy(moved, block, std::min(size, arena::usable_size(*span)));
}

void* resize_into(Arena& target, Runtime& runtime, RuleUse& use, void* block, Span* span,
                  const arena::Request& request) {
    if (span == nullptr) {
        void* moved = place(runtime, target, use, request);
        return moved == nullptr ? nullptr
                                : std::memcpy(moved, block, std::min(request.size, next.malloc_usable_size(block)));
    }
    const std::size_t old_rule = arena::Heap::of(*span).rule;
    runtime.reporter.before_release(old_rule);
    void* result = block;
    if (runtime.arenas[old_rule] != &target || !target.resize(*span, request.size)) {
        arena::ThreadCache* cache = cache_of(use);
        result = cache == nullptr ? nullptr : target.move_here(block, *span, request, *cache);
    }
    runtime.upkeep.after_change();
    return result;
}

/// The thread is Busy.
void* resize_as_decided(Runtime& runtime, ThreadState& thread, Decision decision, void* block, Span* span,
                        const arena::Request& request) {
    const Bytes size = request.size;
    if (span != nullptr) {
        // An object keeps its place when other code resizes it, unless it leaves its rule's sizes or an earlier rule
        // wants it.
        const std::size_t rule = arena::Heap::of(*span).rule;
        if (runtime.plan.rules[rule].takes(size)) decision.rule = std::min(decision.rule, rule);
    }
    const auto watched = may_be_watched(&runtime, block) ? runtime.watcher->detach(block) : std::nullopt;
    Arena* target = arena_of(runtime, decision);
    void* placed =
        target == nullptr ? nullptr : resize_into(*target, runtime, thread.uses[decision.rule], block, span, request);
    void* result = placed != nullptr ? placed : resize_by_next(block, span, size);
    if (result == nullptr && size > 0) {
        if (watched) runtime.watcher->reattach(*watched);
        return nullptr;
    }
    if (watched) runtime.watcher->count_death(*watched);
    if (span != nullptr && result != block) release_placed(runtime, block, *span);
    if (span == nullptr && placed != nullptr) next.free(block);
    if (result != nullptr) enter(runtime, decision, result, size, placed != nullptr);
    return result;
}

}  // namespace

void* reallocate_by_rules(void* block, Bytes size) {
    const site::Caller caller = site::own_caller();
    Span* span = arena::PageMap::owner_of(block);
    if (size == 0 && span != nullptr) {  // as in glibc
        release_with_care(block);
        return nullptr;
    }
    Runtime* runtime = acting_runtime(caller.code);
    const Busy busy;
    if (ThreadState* thread = runtime == nullptr ? nullptr : runtime->threads.own()) {
        do_upkeep(*runtime, size);
        const Decision decision = size == 0 ? Decision{} : decide(*runtime, *thread, caller, size, nullptr);
        return resize_as_decided(*runtime, *thread, decision, block, span,
                                 {.size = size, .caller = key_of(caller), .site = decision.site});
    }
    void* result = resize_by_next(block, span, size);
    if (span != nullptr && result != nullptr) release_with_care(block);
    return result;
}

}  // namespace memplace::runtime
