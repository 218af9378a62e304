#include "interposer/runtime/program_calls.h"

#include <sys/resource.h>
#include <sys/syscall.h>

#include "interposer/code/hook.h"
#include "interposer/os/memory.h"
#include "interposer/runtime/runtime.h"
#include "interposer/steer/steering.h"

namespace memplace::runtime {
namespace {

/// The runtime, unless the call interrupts our own code or comes from a child of vfork.
Runtime* runtime_at_rest() {
    Runtime* runtime = gate.runtime.load(std::memory_order_acquire);
    return runtime == nullptr || this_thread.busy || !runtime->job.is_this_process() ? nullptr : runtime;
}

void before_address_limit(Runtime& runtime, Bytes /*limit*/) {
    code::release_spare_addresses();
    for (const arena::Arena* arena : runtime.arenas) {
        if (arena == nullptr) continue;
        for (arena::Heap& heap : arena->heaps()) heap.release_idle(kUnlimited);
    }
}

void before_limit(std::uintptr_t resource, Address limits) {
    if (static_cast<int>(resource) != RLIMIT_AS && static_cast<int>(resource) != RLIMIT_DATA) return;
    Runtime* runtime = runtime_at_rest();
    if (runtime == nullptr || !os::is_readable(limits)) return;
    const Busy busy;
    const rlim_t limit = reinterpret_cast<const rlimit*>(limits)->rlim_cur;
    if (static_cast<int>(resource) == RLIMIT_AS) steer::give_way_to(limit);
    if (limit != RLIM_INFINITY) before_address_limit(*runtime, limit);
}

}  // namespace

void before_program_call(long number, std::uintptr_t first, std::uintptr_t second, std::uintptr_t third) {
    if (Runtime* runtime = number == SYS_unshare || number == SYS_setns ? runtime_at_rest() : nullptr) {
        const Busy busy;
        runtime->monitor.before_namespace_call(number, first, second);
    }
    switch (number) {
        case SYS_setrlimit:
            return before_limit(first, second);
        case SYS_prlimit64:
            if (const auto process = static_cast<pid_t>(first); process == 0 || process == os::process_id())
                before_limit(second, third);
            return;
        default:
            return;
    }
}

}  // namespace memplace::runtime
