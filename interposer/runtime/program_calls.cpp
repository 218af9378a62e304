#include "interposer/runtime/program_calls.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>

#include "interposer/observe/code/hook.h"
#include "interposer/observe/sample/sampling.h"
#include "interposer/os/memory.h"
#include "interposer/runtime/mapping_calls.h"
#include "interposer/runtime/runtime.h"

namespace memplace::runtime {
namespace {

using arena::PageMap;

/// Runs `work` on the runtime, if that is at rest.
void with_runtime(const auto& work) {
    Runtime* runtime = runtime_at_rest();
    if (runtime == nullptr) return;
    const Busy busy;
    work(*runtime);
}

/// Empty unless the pages may be a heap's, and the kernel will take the range.
Range heap_pages(Address begin, Bytes size) {
    const bool is_valid = begin % os::page_size() == 0 && size < kUnlimited - begin;
    return PageMap::may_hold(begin) && is_valid ? Range{begin, begin + size} : Range{};
}

void before_advice(Range pages, int advice) {
    // By number, since older headers lack most of them.
    constexpr std::array kDiscarding{MADV_DONTNEED, MADV_FREE, 24 /* DONTNEED_LOCKED */};
    constexpr std::array kPassing{MADV_NORMAL,
                                  MADV_WILLNEED,
                                  MADV_DOFORK,
                                  MADV_DODUMP,
                                  MADV_KEEPONFORK,
                                  20 /* COLD */,
                                  21 /* PAGEOUT */,
                                  22 /* POPULATE_READ */,
                                  23 /* POPULATE_WRITE */,
                                  25 /* COLLAPSE */};
    if (pages.empty() || std::ranges::count(kPassing, advice) > 0) return;
    if (std::ranges::count(kDiscarding, advice) > 0) return arena::withdraw_huge_pages(pages);  // or they come back
    PageMap::mark(pages, advice == MADV_HUGEPAGE ? PageMap::Mark::kWantsHugePages : PageMap::Mark::kAdvised);
}

void before_protection(Range pages, int protection) {
    protection == (PROT_READ | PROT_WRITE) ? PageMap::unmark(pages, PageMap::Mark::kProtected)
                                           : PageMap::mark(pages, PageMap::Mark::kProtected);
}

void give_up_free_addresses(Runtime& runtime) {
    if (arena::process_settings.keeps_all) return;
    runtime.upkeep.release_all();
    arena::for_each_heap(runtime.arenas, [](arena::Heap& heap) { heap.unmap_free(); });
}

void before_address_limit(Runtime& runtime, Bytes limit) {
    code::release_spare_addresses();
    arena::process_settings.address_limit = std::min(limit, os::address_space_limit());
    give_up_free_addresses(runtime);
}

void before_limit(std::uintptr_t resource, Address limits) {
    if (static_cast<int>(resource) != RLIMIT_AS && static_cast<int>(resource) != RLIMIT_DATA) return;
    with_runtime([&](Runtime& runtime) {
        if (!os::is_readable(limits)) return;
        const rlim_t limit = reinterpret_cast<const rlimit*>(limits)->rlim_cur;
        for (Feature* feature : runtime.features) {
            if (static_cast<int>(resource) == RLIMIT_AS) feature->before_address_limit(limit);
        }
        if (limit != RLIM_INFINITY) before_address_limit(runtime, limit);
    });
}

void before_locking_all(int flags) {
    with_runtime([&](Runtime& runtime) {
        if ((flags & MCL_FUTURE) != 0) arena::process_settings.locks_all = true;
        give_up_free_addresses(runtime);
    });
}

void before_thread_policy() {
    const Runtime* runtime = fast_path.runtime.load(std::memory_order_acquire);
    if (runtime != nullptr && this_thread.state != nullptr) this_thread.state->forget_cpu(runtime->arenas.size());
}

}  // namespace

void before_program_call(long number, std::uintptr_t first, std::uintptr_t second, std::uintptr_t third) {
    if (follows_mappings.load(std::memory_order_relaxed)) before_call_on_mappings(number, first, second, third);
    switch (number) {
        case SYS_madvise:
            return before_advice(heap_pages(first, second), static_cast<int>(third));
        case SYS_mprotect:
            return before_protection(heap_pages(first, second), static_cast<int>(third));
        case SYS_mlock:
        case SYS_mlock2:
            second += first % os::page_size();  // these two take any address
            first = round_down(first, os::page_size());
            [[fallthrough]];
        case SYS_pkey_mprotect:
        case SYS_mbind:
            return PageMap::mark(heap_pages(first, second), PageMap::Mark::kAdvised);
        case SYS_mlockall:
            return before_locking_all(static_cast<int>(first));
        case SYS_set_mempolicy:
            return before_thread_policy();
        case SYS_rt_sigaction:
            if (second != 0) sample::before_bare_action(static_cast<int>(first));
            return;
        case SYS_setrlimit:
            return before_limit(first, second);
        case SYS_prlimit64:
            if (const auto process = static_cast<pid_t>(first); process == 0 || process == os::process_id())
                before_limit(second, third);
            return;

        // The kernel refuses some of these to a process with threads.
        case SYS_unshare:
        case SYS_setns:
            return with_runtime([&](Runtime& runtime) {
                runtime.upkeep.make_way();
                runtime.monitor.before_namespace_call(number, first, second);
            });

        // The heaps' helper would keep its old rights.
        case SYS_setuid:
        case SYS_setreuid:
        case SYS_setresuid:
        case SYS_setgid:
        case SYS_setregid:
        case SYS_setresgid:
        case SYS_setgroups:
        case SYS_capset:
            return with_runtime([](Runtime& runtime) { runtime.upkeep.make_way(); });

        // A sandbox would not hold a helper that is running, and might kill the program for starting one.
        case SYS_prctl:
            if (static_cast<int>(first) != PR_SET_NO_NEW_PRIVS && static_cast<int>(first) != PR_SET_SECCOMP) return;
            [[fallthrough]];
        case SYS_seccomp:
            return with_runtime([](Runtime& runtime) { runtime.upkeep.retire(); });
        default:
            return;
    }
}

void before_program_fork() {
    // A runtime may check that it has forked with one thread. The child would also copy idle pages as it wrote to them.
    with_runtime([](Runtime& runtime) { runtime.upkeep.make_way(); });
}

}  // namespace memplace::runtime
