// The functions that question and instruct glibc's malloc. Each does so, and then adds our heaps.

#include "interposer/runtime/malloc_control.h"

#include <malloc.h>

#include "interposer/entry/export.h"
#include "interposer/os/next_definition.h"

#if !__GLIBC_PREREQ(2, 33)
struct mallinfo2 {
    size_t arena, ordblks, smblks, hblks, hblkhd, usmblks, fsmblks, uordblks, fordblks, keepcost;
};
#endif

namespace {

using memplace::os::NextDefinition;

constinit NextDefinition<int(size_t)> next_malloc_trim{"malloc_trim"};
constinit NextDefinition<int(int, int)> next_mallopt{"mallopt"};
constinit NextDefinition<struct mallinfo()> next_mallinfo{"mallinfo"};
constinit NextDefinition<struct mallinfo2()> next_mallinfo2{"mallinfo2"};

/// mallinfo's fields are ints, which wrap round as glibc's do.
template <typename Info>
Info with_our_heaps(Info info) {
    using Field = decltype(info.arena);
    const auto add = [](Field& field, size_t bytes) { field = static_cast<Field>(static_cast<size_t>(field) + bytes); };
    const memplace::runtime::HeapUsage usage = memplace::runtime::heap_usage();
    add(info.arena, usage.in_use + usage.idle);
    add(info.uordblks, usage.in_use);
    add(info.fordblks, usage.idle);
    add(info.hblkhd, usage.mapped);
    return info;
}

}  // namespace

extern "C" {

MEMPLACE_EXPORT int malloc_trim(size_t pad) noexcept {
    const bool has_trimmed = memplace::runtime::trim_heaps();
    return next_malloc_trim(pad) != 0 || has_trimmed ? 1 : 0;
}

MEMPLACE_EXPORT int mallopt(int option, int value) noexcept {
    memplace::runtime::set_malloc_option(option, value);
    return next_mallopt(option, value);
}

MEMPLACE_EXPORT struct mallinfo mallinfo() noexcept {
    return with_our_heaps(next_mallinfo());
}

/// Before glibc 2.33, only a program that looks it up by name gets here.
MEMPLACE_EXPORT struct mallinfo2 mallinfo2() noexcept {
    using Info = struct mallinfo2;
    return with_our_heaps(next_mallinfo2.get() != nullptr ? next_mallinfo2() : Info{});
}

}  // extern "C"
