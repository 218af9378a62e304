// The shortest way between the program and a thread's cache of small blocks: no call, no lock and no decision. The slow
// path opens it for a rule once it has placed a block there, unless blocks are watched or the rule asks for more than a
// size and a site. Any thread may call these at any time; they fail where the slow path is needed.
#pragma once

#include "interposer/runtime/threads.h"

namespace memplace::runtime {

/// All zeroes is a closed one.
struct Shortcuts {
    /// A block that is too large to pass, and smaller than this, goes to `by_size` whatever its site.
    Bytes by_size_below;
    RuleUse* by_size;
    RuleUse* last_by_site;
    arena::ThreadCache* last_cache;  ///< the likeliest home of the next block that is freed
    const volatile int* cpu;         ///< on which the thread runs, where the kernel keeps that up to date
};
[[gnu::visibility("hidden")]] inline constinit thread_local Shortcuts shortcuts{};

/// Returns its argument, but from the last call if that had the same. Finding a site takes a long chain of loads, and
/// the processor can then take the block, and go on with the program, while it still checks those.
[[gnu::always_inline]] inline RuleUse& predicted(RuleUse& use) {
    RuleUse* volatile& last = shortcuts.last_by_site;
    if (last != &use) [[unlikely]]
        last = &use;
    return *last;
}

/// `use` is open for that size.
[[gnu::always_inline]] inline void* take_from_cache(RuleUse& use, Bytes size) {
    arena::ThreadCache& cache = *use.cache;
    if (this_thread.busy || !cache.suits(*shortcuts.cpu) || !charge(size)) [[unlikely]]
        return nullptr;
    const Busy busy;
    void* block = cache.try_take(arena::class_of_aligned(size));
    if (block != nullptr) [[likely]]
        use.count(size);
    return block;
}

/// PageMap::may_hold is true for the block.
[[gnu::always_inline]] inline bool return_to_cache(void* block) {
    arena::ThreadCache* cache = shortcuts.last_cache;
    if (cache == nullptr || this_thread.busy) [[unlikely]]
        return false;
    const Busy busy;
    return cache->try_keep(block);
}

}  // namespace memplace::runtime
