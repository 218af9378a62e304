// The first instructions of every allocation and release. A block that is of no interest goes to the next allocator
// by a tail call, untouched. Any thread may call these at any time, before our start too.
#pragma once

#include "interposer/runtime/next.h"
#include "interposer/runtime/runtime.h"
#include "interposer/runtime/shortcuts.h"

namespace memplace::runtime {

/// Makes the program's request of the next allocator.
using NextAllocation = void* (*)(Bytes size, Bytes alignment);

// The slow path, in allocation.cpp. `site` may be null if it is not known yet.
void* allocate_by_rules(Bytes size, Bytes alignment, bool zeroed, NextAllocation from_next, const site::Site* site);
void* reallocate_by_rules(void* block, Bytes size);
void release_by_address(void* block);

[[gnu::always_inline]] inline bool passes_by_size(Bytes size) {
    return __builtin_expect(size < fast_path.passes_below.load(std::memory_order_relaxed) && charge(size), 1);
}

/// The second step: a block also passes if the memo knows that no rule wants its site, and if no profile samples it.
template <NextAllocation kNext, bool kZeroed>
[[gnu::noinline]] void* allocate_by_site(Bytes size, Bytes alignment) {
    const site::Caller caller = site::own_caller();
    const site::Site* site = nullptr;
    if (ThreadState* thread = this_thread.state) [[likely]] {
        const Runtime& runtime = *fast_path.runtime.load(std::memory_order_relaxed);
        if (size >= runtime.sites.smallest_by_site()) [[likely]]
            site = runtime.sites.recall(caller, thread->finder);
        const bool is_unwanted = size < (site != nullptr ? site->smallest_taken : runtime.smallest_taken);
        if (is_unwanted && charge(size) &&
            (__builtin_expect(!runtime.records, 1) || thread->sampler.skips(caller, size))) {
            return kNext(size, alignment);
        }
        if (site != nullptr && !is_unwanted && !kZeroed && alignment == arena::kQuantum && !site->rules.empty()) {
            RuleUse& use = predicted(thread->uses[site->rules.front()]);
            if (void* block = use.is_open_for(size) ? take_from_cache(use, size) : nullptr) [[likely]]
                return block;
        }
    }
    return allocate_by_rules(size, alignment, kZeroed, kNext, site);
}

template <NextAllocation kNext, bool kZeroed = false>
[[gnu::always_inline]] inline void* allocate(Bytes size, Bytes alignment = arena::kQuantum) {
    if (passes_by_size(size)) return kNext(size, alignment);
    if (!kZeroed && alignment == arena::kQuantum && size < shortcuts.by_size_below) {
        if (void* block = take_from_cache(*shortcuts.by_size, size)) [[likely]]
            return block;
    }
    return allocate_by_site<kNext, kZeroed>(size, alignment);
}

[[gnu::always_inline]] inline void release(void* block) {
    if (!arena::PageMap::may_hold(address_of(block))) [[likely]]
        return next.free(block);
    if (!return_to_cache(block)) [[unlikely]]
        release_by_address(block);
}

/// `block` is not null.
[[gnu::always_inline]] inline void* reallocate(void* block, Bytes size) {
    if (!arena::PageMap::may_hold(address_of(block)) && passes_by_size(size)) return next.realloc(block, size);
    return reallocate_by_rules(block, size);
}

inline Bytes usable_size(void* block) {
    const arena::Span* span = arena::PageMap::owner_of(block);
    return span != nullptr ? arena::usable_size(*span) : Bytes{next.malloc_usable_size(block)};
}

}  // namespace memplace::runtime
