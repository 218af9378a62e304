// Passes blocks from malloc to each function of glibc, jemalloc, tcmalloc and mimalloc that the process has, and prints
// the names of those. Programs that look for an allocator do so by dlsym, or by a weak reference.
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "test-apps/hazards/common.h"

__attribute__((weak)) void sdallocx(void* block, size_t size, int flags);
__attribute__((weak)) void tc_free(void* block);
__attribute__((weak)) void mi_free(void* block);
void __libc_free(void* block);  // NOLINT(*-reserved-identifier,*-naming)

enum { kSize = 1 << 20, kAlignment = 16, kPageAndZero = 12 | 0x40 };

static Function find(const char* name) {
    if (dlsym(RTLD_DEFAULT, name) == NULL) return NULL;
    puts(name);
    return plugin_function(RTLD_DEFAULT, name);
}

static void* new_block(void) {
    return marked_block(kSize, 5);
}

// A function that only pretended to free would leave 200 MiB resident.
static void free_many(void (*release)(void*, size_t, size_t), size_t second, size_t third) {
    const long before = status_kib("VmRSS:");
    for (int round = 0; round < 200; ++round) release(new_block(), second, third);
    CHECK(status_kib("VmRSS:") - before < 100 * 1024L);
}

static void check_frees(void) {
    const struct {
        const char* name;
        size_t second, third;
    } calls[] = {{"free_sized", kSize, 0},   {"free_aligned_sized", kAlignment, kSize},
                 {"dallocx", 0, 0},          {"sdallocx", kSize, 0},
                 {"tc_free", 0, 0},          {"tc_free_sized", kSize, 0},
                 {"tc_delete", 0, 0},        {"tc_deletearray_sized", kSize, 0},
                 {"mi_free", 0, 0},          {"mi_cfree", 0, 0},
                 {"mi_free_size", kSize, 0}, {"mi_free_size_aligned", kSize, kAlignment}};
    for (size_t i = 0; i < COUNT(calls); ++i) {
        const Function function = find(calls[i].name);
        if (function != NULL) free_many((void (*)(void*, size_t, size_t))function, calls[i].second, calls[i].third);
    }
}

static void check_measures(void) {
    const char* names[] = {"sallocx", "tc_malloc_size", "MallocExtension_GetAllocatedSize", "mi_usable_size",
                           "malloc_size"};
    void* block = new_block();
    for (size_t i = 0; i < COUNT(names); ++i) {
        size_t (*measure)(void*, int) = (size_t (*)(void*, int))find(names[i]);
        if (measure != NULL) CHECK(measure(block, 0) >= kSize && measure(block, 0) < 4 * (size_t)kSize);
    }
    size_t (*xallocx)(void*, size_t, size_t, int) = (size_t (*)(void*, size_t, size_t, int))find("xallocx");
    if (xallocx != NULL) CHECK(xallocx(block, kSize, 0, 0) >= kSize);
    void* (*expand)(void*, size_t) = (void* (*)(void*, size_t))find("mi_expand");
    if (expand != NULL) CHECK(expand(block, 64 * kMiB) == NULL);
    check_and_free(block, kSize, 5);
}

static void check_resizes(void) {
    const size_t larger = 3 * (size_t)kSize;
    const char* names[] = {"tc_realloc", "mi_realloc", "mi_reallocf", "reallocf", "mi_rezalloc"};
    for (size_t i = 0; i < COUNT(names); ++i) {
        void* (*resize)(void*, size_t) = (void* (*)(void*, size_t))find(names[i]);
        if (resize != NULL) check_and_free(resize(new_block(), larger), kSize, 5);
    }
    void* (*rallocx)(void*, size_t, int) = (void* (*)(void*, size_t, int))find("rallocx");
    if (rallocx != NULL) {
        char* block = new_block();
        CHECK(rallocx(block, SIZE_MAX / 2, 0) == NULL);
        block = rallocx(block, larger, kPageAndZero);
        CHECK((uintptr_t)block % 4096 == 0 && block[larger - 1] == 0);
        check_and_free(block, kSize, 5);
    }
    void* (*default_heap)(void) = (void* (*)(void))find("mi_heap_get_default");
    void* (*in_heap)(void*, void*, size_t) = (void* (*)(void*, void*, size_t))find("mi_heap_realloc");
    if (in_heap != NULL) check_and_free(in_heap(default_heap(), new_block(), larger), kSize, 5);
    int (*by_pointer)(void*, size_t, size_t) = (int (*)(void*, size_t, size_t))find("reallocarr");
    if (by_pointer != NULL) {
        void* block = new_block();
        CHECK(by_pointer(&block, 3, kSize) == 0);
        check_and_free(block, kSize, 5);
    }
}

// The loader has bound these before any constructor ran.
static void check_references(void) {
    printf("weak: %d %d %d\n", sdallocx != NULL, tc_free != NULL, mi_free != NULL);
    if (sdallocx != NULL) sdallocx(new_block(), kSize, 0);
    if (tc_free != NULL) tc_free(new_block());
    if (mi_free != NULL) mi_free(new_block());
    if (sdallocx == NULL) __libc_free(new_block());  // jemalloc does not replace that name
}

int main(void) {
    check_references();
    check_frees();
    check_measures();
    check_resizes();
}
