// Pairs every way to allocate with every way to release. Mixing C and C++ is undefined, but works under glibc and
// programs do it.
#include <malloc.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <new>

#include "test-apps/hazards/common.h"

namespace {

using std::nothrow;
using std::size_t;

constexpr std::align_val_t kAligned{64};

void* through_posix_memalign(size_t size) {
    void* block = nullptr;
    return posix_memalign(&block, 128, size) == 0 ? block : nullptr;
}

void* through_calloc(size_t size) {
    auto* block = static_cast<char*>(calloc(size, 1));
    CHECK(block != nullptr && block[0] == 0 && std::memcmp(block, block + 1, size - 1) == 0);
    return block;
}

void resize_and_free(void* block, size_t size, size_t new_size) {
    const size_t kept = size < new_size ? size : new_size;
    check_and_free(realloc(mark(block, kept, 5), new_size), kept, 5);
}

void* (*const kAllocators[])(size_t) = {
    malloc,
    valloc,
    pvalloc,
    through_calloc,
    through_posix_memalign,
    [](size_t size) { return realloc(nullptr, size); },
    [](size_t size) { return reallocarray(nullptr, size, 1); },
    [](size_t size) { return aligned_alloc(32, size); },
    [](size_t size) { return memalign(256, size); },
    [](size_t size) { return operator new(size); },
    [](size_t size) { return operator new[](size); },
    [](size_t size) { return operator new(size, nothrow); },
    [](size_t size) { return operator new[](size, nothrow); },
    [](size_t size) { return operator new(size, kAligned); },
    [](size_t size) { return operator new[](size, kAligned); },
    [](size_t size) { return operator new(size, kAligned, nothrow); },
    [](size_t size) { return operator new[](size, kAligned, nothrow); },
};

void (*const kReleases[])(void*, size_t) = {
    [](void* block, size_t) { free(block); },
    [](void* block, size_t size) { resize_and_free(block, size, size / 2 + 1); },
    [](void* block, size_t size) { resize_and_free(block, size, size * 2); },
    [](void* block, size_t size) { check_and_free(reallocarray(mark(block, size, 6), size, 3), size, 6); },
    [](void* block, size_t) { operator delete(block); },
    [](void* block, size_t) { operator delete[](block); },
    [](void* block, size_t size) { operator delete(block, size); },
    [](void* block, size_t size) { operator delete[](block, size); },
    [](void* block, size_t) { operator delete(block, nothrow); },
    [](void* block, size_t) { operator delete[](block, nothrow); },
    [](void* block, size_t) { operator delete(block, kAligned); },
    [](void* block, size_t) { operator delete[](block, kAligned); },
    [](void* block, size_t size) { operator delete(block, size, kAligned); },
    [](void* block, size_t size) { operator delete[](block, size, kAligned); },
    [](void* block, size_t) { operator delete(block, kAligned, nothrow); },
    [](void* block, size_t) { operator delete[](block, kAligned, nothrow); },
};

}  // namespace

int main() {
    int pairs = 0;
    for (const size_t size : {1, 24, 1000, 40'000, 300'000, 2'200'000}) {
        for (const auto allocate : kAllocators) {
            for (const auto release : kReleases) {
                void* block = allocate(size);
                void* neighbour = mark(allocate(size), size, 1);
                const size_t usable = malloc_usable_size(block);
                CHECK(usable >= size && (size < 16 || reinterpret_cast<std::uintptr_t>(block) % 16 == 0));
                release(mark(block, usable, 2), size);
                check_and_free(neighbour, size, 1);
                ++pairs;
            }
        }
    }
    std::printf("%d pairs\n", pairs);
}
