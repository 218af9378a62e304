#include "interposer/runtime/malloc_control.h"

#include <malloc.h>
#include <unistd.h>

#include <cstdlib>

#include "interposer/runtime/runtime.h"
#include "policy/base/fields.h"
#include "policy/plan/environment.h"

namespace memplace::runtime {
namespace {

constinit bool never_maps = false;

void read_option(int option, std::string_view variable, std::string_view tunable) {
    const plan::Environment environment(environ);
    std::string_view value = environment.get(variable);
    for (std::string_view tunables = environment.get("GLIBC_TUNABLES"); !tunables.empty();) {
        std::string_view setting = next_field(tunables, ':');
        if (next_field(setting, '=') == tunable) value = setting;
    }
    // NOLINTNEXTLINE(*-stringview-data-usage): it is part of a C string, and the number ends at a colon
    if (!value.empty()) set_malloc_option(option, std::strtol(value.data(), nullptr, 0));
}

void drain_thread_caches(Runtime& runtime) {
    runtime.threads.for_each_unused_cache([](arena::ThreadCache& cache) { cache.drain(); });
}

}  // namespace

HeapUsage heap_usage() {
    HeapUsage usage;
    Runtime* runtime = runtime_at_rest();
    if (runtime == nullptr) return usage;
    const Busy busy;
    drain_thread_caches(*runtime);
    arena::for_each_heap(runtime->arenas, [&](arena::Heap& heap) {
        heap.drain_cache();
        const Bytes mapped = heap.mapped_bytes();
        const Bytes in_slabs = heap.slabs.free_bytes();
        usage.mapped += mapped;
        usage.in_use += std::max(heap.bytes_in_use(), mapped + in_slabs) - mapped - in_slabs;
        usage.idle += heap.idle_bytes() + in_slabs;
    });
    return usage;
}

bool trim_heaps() {
    Runtime* runtime = runtime_at_rest();
    if (runtime == nullptr) return false;
    const Busy busy;
    drain_thread_caches(*runtime);
    return runtime->upkeep.release_all();
}

void set_malloc_option(int option, long value) {
    if (option == M_MMAP_MAX) never_maps = value == 0;
    std::atomic<bool>& never_trims = arena::process_settings.never_trims;
    if (option == M_TRIM_THRESHOLD) never_trims = static_cast<Bytes>(value) >= kGiB;  // -1 is the usual way to say so
    arena::process_settings.keeps_all = never_maps && never_trims;
}

void read_malloc_settings() {
    if (!never_maps) read_option(M_MMAP_MAX, "MALLOC_MMAP_MAX_", "glibc.malloc.mmap_max");
    if (!arena::process_settings.never_trims)
        read_option(M_TRIM_THRESHOLD, "MALLOC_TRIM_THRESHOLD_", "glibc.malloc.trim_threshold");
    arena::process_settings.address_limit = os::address_space_limit();
    arena::process_settings.first_break = address_of(sbrk(0));
}

}  // namespace memplace::runtime
