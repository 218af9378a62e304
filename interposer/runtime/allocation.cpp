// Allocations and releases that the fast path could not pass on: finds the rule, and has the block placed and watched.

#include "interposer/os/affinity.h"
#include "interposer/os/clock.h"
#include "interposer/runtime/fast_path.h"
#include "interposer/runtime/lifecycle.h"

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
    if (Runtime* runtime = fast_path.runtime.load(std::memory_order_acquire)) return runtime;
    if (start_early(caller) && fast_path.runtime == nullptr)
        this_thread.credit = kTiB;  // there are no pools to look after
    return fast_path.runtime;
}

[[gnu::always_inline]] inline bool may_be_watched(const Runtime* runtime, const void* block) {
    return runtime != nullptr && runtime->watcher != nullptr && runtime->watcher->may_watch(block);
}

// The calling thread is Busy in all that follow, as far as release_with_care.

struct Decision {
    static constexpr std::size_t kNoRule = ~std::size_t{0};
    bool is_watched() const { return weight > 0 || teaches; }

    const site::Site* site = nullptr;
    std::size_t rule = kNoRule;
    float weight = 0;      ///< in the profile; 0 if it is not sampled
    bool teaches = false;  ///< a rule waits to learn its site's lifetime
};

/// The block's weight in the profile.
float sample(const Runtime& runtime, record::Sampler& sampler, const site::Caller& caller, Bytes size) {
    if (runtime.plan.exact) return 1;  // a sampler that has not started skips nothing
    if (!sampler.started()) sampler.start(os::random_seed());
    const float weight = sampler.weigh(caller, size);
    if (weight > 0) sampler.fade(os::coarse_now());
    return weight;
}

plan::Lifetime lifetime_of(const site::Site& site, Decision& decision) {
    if (site.profiled_lifetime != plan::Lifetime::kAny) return site.profiled_lifetime;
    const record::History* history = record::History::of(site);
    decision.teaches = history == nullptr || history->learner.wants_more();
    return history != nullptr && history->learner.is_short_lived() ? plan::Lifetime::kShort : plan::Lifetime::kLong;
}

[[gnu::always_inline]] inline Decision decide(Runtime& runtime, ThreadState& thread, const site::Caller& caller,
                                              Bytes size, const site::Site* site) {
    Decision decision{.site = site, .weight = runtime.records ? sample(runtime, thread.sampler, caller, size) : 0};
    if (site == nullptr) {
        const bool matters = decision.weight > 0 || size >= runtime.sites.smallest_by_site();
        decision.site = matters ? &runtime.sites.find(caller, thread.finder, size) : &runtime.sites.anonymous();
    }
    for (const site::RuleIndex index : decision.site->rules) {
        const plan::Rule& rule = runtime.plan.rules[index];
        if (!rule.takes(size) || (rule.skips_system_blocks && runtime.is_system_code(caller.code))) continue;
        if (rule.lifetime != plan::Lifetime::kAny && rule.lifetime != lifetime_of(*decision.site, decision)) continue;
        decision.rule = index;
        break;
    }
    return decision;
}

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
    if (use.cache == nullptr) use.cache = metadata::create_array<arena::ThreadCache>(1).data();
    return use.cache;
}

/// Null if the block is to stay with the next allocator.
Arena* arena_of(const Runtime& runtime, const Decision& decision) {
    return decision.rule == Decision::kNoRule ? nullptr : runtime.arenas[decision.rule];
}

/// The return address, and the depth of the stack in a form that is the same in all threads.
[[gnu::always_inline]] inline Address key_of(const site::Caller& caller) {
    return caller.code ^ caller.stack << 52;
}

[[gnu::always_inline]] inline void* place(Runtime& runtime, Arena& arena, RuleUse& use, const arena::Request& request) {
    arena::ThreadCache* cache = cache_of(use);
    void* block = cache == nullptr ? nullptr : arena.allocate(request, *cache);
    if (request.size >= arena::kLargestSmall) runtime.upkeep.after_change();
    return block;
}

/// Lets later blocks like the one that has just been placed skip all this.
void open_shortcuts(const Runtime& runtime, const Decision& decision, RuleUse& use, Bytes size) {
    const plan::Rule& rule = runtime.plan.rules[decision.rule];
    if (runtime.watcher != nullptr || size >= arena::kLargestSmall) return;
    shortcuts.last_cache = use.cache;
    if (use.sizes != 0 || rule.lifetime != plan::Lifetime::kAny || rule.skips_system_blocks) return;
    shortcuts.cpu = os::live_cpu_number();
    Bytes below = std::min(rule.max_size, arena::kLargestSmall - Bytes{1}) + Bytes{1};
    use.smallest = rule.min_size;
    use.sizes = below - rule.min_size;

    const std::span rules = runtime.sites.anonymous().rules;
    const auto own = std::ranges::find(rules, decision.rule);
    if (own == rules.end() || rule.min_size > runtime.smallest_taken) return;
    below = std::min(below, runtime.sites.smallest_by_site());
    for (const site::RuleIndex earlier : std::span(rules.begin(), own))
        below = std::min(below, runtime.plan.rules[earlier].min_size);
    if (below <= shortcuts.by_size_below) return;
    shortcuts.by_size = &use;
    shortcuts.by_size_below = below;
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

/// Returns `block`, which the next allocator has just made and no rule has taken, or one from a hoard in its place.
void* offer_to_hoards(Runtime& runtime, Decision& decision, void* block, const site::Caller& caller,
                      const arena::Request& request) {
    const Bytes size = request.size;
    if (size < arena::Hoard::kSmallestBlock || size >= arena::kLargestSmall || request.alignment > arena::kQuantum ||
        runtime.is_system_code(caller.code) ||
        !runtime.hoarding->is_of_interest({address_of(block), address_of(block) + size}))
        return block;
    void* hoarded = runtime.hoarding->replace(size, runtime.sites.find(caller, this_thread.state->finder, size));
    if (hoarded == nullptr) return block;
    next.free(block);
    runtime.upkeep.after_change();
    decision.rule = runtime.hoarding->rule();
    return request.zeroed ? std::memset(hoarded, 0, size) : hoarded;
}

[[gnu::noinline]] void release_to_heap(Runtime& runtime, void* block, Span& span, bool may_use_cache = true) {
    const std::size_t rule = arena::Heap::of(span).rule;
    runtime.reporter.before_release(rule);
    // Smaller blocks have used up credit, which brings the upkeep round often enough.
    if (span.range.size() >= kMiB) runtime.upkeep.tend(span.range.size());
    ThreadState* thread = may_use_cache && span.state == Span::State::kSlab ? runtime.threads.own() : nullptr;
    runtime.arenas[rule]->release(block, span, thread == nullptr ? nullptr : cache_of(thread->uses[rule]));
    runtime.upkeep.after_change();
}

[[gnu::always_inline]] inline void release_placed(Runtime& runtime, void* block, Span& span) {
    const ThreadState* thread = this_thread.state;
    arena::ThreadCache* cache = thread == nullptr ? nullptr : thread->uses[arena::Heap::of(span).rule].cache;
    if (cache == nullptr || !cache->try_keep(block)) return release_to_heap(runtime, block, span);
    if (runtime.watcher == nullptr) shortcuts.last_cache = cache;
}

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
        return moved == nullptr
                   ? nullptr
                   : std::memcpy(moved, block, std::min<Bytes>(request.size, next.malloc_usable_size(block)));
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

/// The block is matched anew, so it may move into an arena, out of one, or from one to another.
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

/// Frees any block in any state of the thread, in a signal handler that interrupted us too.
[[gnu::noinline]] void release_with_care(void* block) {
    // Under one of our locks, or in a child that has given the runtime up, a placed block can only be left.
    Runtime* runtime = thread_holds_lock() ? nullptr : fast_path.runtime.load(std::memory_order_acquire);
    Span* span = arena::PageMap::owner_of(block);
    if (runtime != nullptr) {
        // A signal handler, or a hook on munmap, may have interrupted the thread in the midst of its cache.
        const bool is_nested = this_thread.busy;
        const Busy busy;
        if (may_be_watched(runtime, block)) runtime->watcher->before_release(block);
        if (span != nullptr)
            is_nested ? release_to_heap(*runtime, block, *span, false) : release_placed(*runtime, block, *span);
    }
    if (span == nullptr) next.free(block);
}

}  // namespace

void* allocate_by_rules(Bytes size, Bytes alignment, bool zeroed, NextAllocation from_next, const site::Site* site) {
    const site::Caller caller = site::own_caller();
    Runtime* runtime = acting_runtime(caller.code);
    Decision decision;
    if (runtime != nullptr) {
        const Busy busy;
        do_upkeep(*runtime, size);
        ThreadState* thread = runtime->threads.own();
        if (thread != nullptr) decision = decide(*runtime, *thread, caller, size, site);
        if (Arena* arena = arena_of(*runtime, decision)) {
            if (void* placed = place(*runtime, *arena, thread->uses[decision.rule],
                                     {size, alignment, zeroed, key_of(caller), decision.site})) {
                enter(*runtime, decision, placed, size, true);
                open_shortcuts(*runtime, decision, thread->uses[decision.rule], size);
                if (decision.site->is_replicated.load(std::memory_order_relaxed))
                    runtime->features.automatic.on_later_block(placed);
                return placed;
            }
        }
        if (size >= arena::kLargestMmapThreshold) arena::promises.expect(size);
    }
    void* const unplaced = from_next(size, alignment);  // not while Busy, since operator new may throw
    if (unplaced == nullptr || decision.site == nullptr) return unplaced;
    const Busy busy;
    const bool may_hoard = runtime->hoarding != nullptr && decision.rule == Decision::kNoRule;
    void* block =
        may_hoard ? offer_to_hoards(*runtime, decision, unplaced, caller, {size, alignment, zeroed}) : unplaced;
    enter(*runtime, decision, block, size, block != unplaced);
    return block;
}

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

void release_by_address(void* block) {
    const record::Watcher* watcher = fast_path.sole_watcher.load(std::memory_order_acquire);
    if (watcher != nullptr && !watcher->may_watch(block)) return next.free(block);
    Span* span = arena::PageMap::owner_of(block);
    Runtime* runtime = fast_path.runtime.load(std::memory_order_acquire);
    if (this_thread.busy || runtime == nullptr || may_be_watched(runtime, block)) return release_with_care(block);
    if (span == nullptr) return next.free(block);
    const Busy busy;
    release_placed(*runtime, block, *span);
}

}  // namespace memplace::runtime
