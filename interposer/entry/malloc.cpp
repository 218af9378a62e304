// The C allocation functions. A request that is invalid goes to the next allocator, which gives its own error.

#include <malloc.h>

#include <bit>
#include <cstdlib>

#include "interposer/entry/export.h"
#include "interposer/os/memory.h"
#include "interposer/runtime/fast_path.h"

namespace {

using memplace::Bytes;
using memplace::runtime::allocate;
using memplace::runtime::next;

void* next_malloc(Bytes size, Bytes) {
    return next.malloc(size);
}
void* next_calloc(Bytes size, Bytes) {
    return next.calloc(1, size);
}
void* next_realloc(Bytes size, Bytes) {
    return next.realloc(nullptr, size);
}
void* next_aligned_alloc(Bytes size, Bytes alignment) {
    return next.aligned_alloc(alignment, size);
}
void* next_memalign(Bytes size, Bytes alignment) {
    return next.memalign(alignment, size);
}
void* next_valloc(Bytes size, Bytes) {
    return next.valloc(size);
}
void* next_pvalloc(Bytes size, Bytes) {
    return next.pvalloc(size);
}
void* next_posix_memalign(Bytes size, Bytes alignment) {
    void* block = nullptr;
    return next.posix_memalign(&block, alignment, size) == 0 ? block : nullptr;
}

}  // namespace

extern "C" {

MEMPLACE_EXPORT void* malloc(size_t size) noexcept {
    return allocate<next_malloc>(size);
}

MEMPLACE_EXPORT void free(void* block) noexcept {
    memplace::runtime::release(block);
}

MEMPLACE_EXPORT void* calloc(size_t count, size_t size) noexcept {
    size_t total = 0;
    if (__builtin_mul_overflow(count, size, &total)) return next.calloc(count, size);
    return allocate<next_calloc, true>(total);
}

MEMPLACE_EXPORT void* realloc(void* block, size_t size) noexcept {
    return block == nullptr ? allocate<next_realloc>(size) : memplace::runtime::reallocate(block, size);
}

MEMPLACE_EXPORT void* reallocarray(void* block, size_t count, size_t size) noexcept {
    size_t total = 0;
    // Through the symbol, as glibc's does: the realloc that the program uses may come before ours.
    static void* (*const volatile programs_realloc)(void*, size_t) = realloc;
    if (!__builtin_mul_overflow(count, size, &total)) return programs_realloc(block, total);
    errno = ENOMEM;
    return nullptr;
}

MEMPLACE_EXPORT int posix_memalign(void** result, size_t alignment, size_t size) noexcept {
    const bool is_valid = std::has_single_bit(alignment) && alignment >= sizeof(void*);
    if (!is_valid || size == 0) return next.posix_memalign(result, alignment, size);
    void* block = allocate<next_posix_memalign>(size, alignment);
    if (block == nullptr) return ENOMEM;
    *result = block;
    return 0;
}

MEMPLACE_EXPORT void* aligned_alloc(size_t alignment, size_t size) noexcept {
    if (!std::has_single_bit(alignment)) return next.aligned_alloc(alignment, size);
    return allocate<next_aligned_alloc>(size, alignment);
}

MEMPLACE_EXPORT void* memalign(size_t alignment, size_t size) noexcept {
    if (!std::has_single_bit(alignment)) return next.memalign(alignment, size);
    return allocate<next_memalign>(size, alignment);
}

MEMPLACE_EXPORT void* valloc(size_t size) noexcept {
    return allocate<next_valloc>(size, memplace::os::page_size());
}

// A placed block that is aligned to a page fills whole pages too.
MEMPLACE_EXPORT void* pvalloc(size_t size) noexcept {
    return allocate<next_pvalloc>(size, memplace::os::page_size());
}

MEMPLACE_EXPORT size_t malloc_usable_size(void* block) noexcept {
    return memplace::runtime::usable_size(block);
}

}  // extern "C"
