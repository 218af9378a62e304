#include "interposer/runtime/allocation.h"

#include "interposer/runtime/steps.h"

namespace memplace::runtime {

void* allocate_by_rules(Bytes size, Bytes alignment, bool zeroed, NextAllocation from_next, const site::Site* site) {
    const site::Caller caller = site::own_caller();
    Runtime* runtime = acting_runtime(caller.code);
    Decision decision;
    if (runtime != nullptr) {
        const Busy busy;
        do_upkeep(*runtime, size);
        ThreadState* thread = runtime->threads.own();
        if (thread != nullptr) decision = decide(*runtime, *thread, caller, size, site);
        if (arena::Arena* arena = arena_of(*runtime, decision)) {
            if (void* placed = place(*runtime, *arena, thread->uses[decision.rule],
                                     {size, alignment, zeroed, key_of(caller), decision.site})) {
                enter(*runtime, decision, placed, size, true);
                return placed;
            }
        }
    }
    void* block = from_next(size, alignment);  // not while Busy, since operator new may throw
    if (block != nullptr && decision.site != nullptr) {
        const Busy busy;
        enter(*runtime, decision, block, size, false);
    }
    return block;
}

}  // namespace memplace::runtime
