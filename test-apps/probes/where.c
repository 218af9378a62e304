// Usage: where SCENARIO
// Allocates and fills named objects, and prints a line of JSON for each with the node of every page, by move_pages.
// It expects CPUs 0 and 1 on one socket, and 2 and 3 on another. The main thread stays on the CPU that it starts on.
#include <malloc.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"
#include "test-apps/probes/pages.h"

#define SITE __attribute__((noipa))

enum { kLarge = 24 << 20, kMedium = 4 << 20, kSmallCount = 5000, kSockets = 2 };

static char letters[1 << 17];

static void* filled(void* block, size_t size) {
    CHECK(block != NULL);
    for (size_t at = 0; at < size; at += 1024) ((volatile char*)block)[at] = 1;
    ((volatile char*)block)[size - 1] = 1;
    return block;
}

static void show(const char* name, const void* block, size_t size) {
    *write_nodes(letters, block, size) = '\0';
    printf("{\"name\": \"%s\", \"huge_kib\": %ld, \"reserved_kib\": %ld, \"locked_kib\": %ld, \"pages\": \"%s\"}\n",
           name, mapping_kib("AnonHugePages:", block, size), mapping_kib("Private_Hugetlb:", block, size),
           mapping_kib("Locked:", block, size), letters);
}

static size_t small_size(size_t index) {
    return 24 + index * 37 % 3000;
}

static int by_address(const void* a, const void* b) {
    return (*(const uintptr_t*)a > *(const uintptr_t*)b) - (*(const uintptr_t*)a < *(const uintptr_t*)b);
}

// Shows each page once, however many of the blocks it holds. No block is larger than a page.
static void show_small(const char* name, void* const* blocks) {
    static uintptr_t pages[2 * kSmallCount];
    const uintptr_t page = (uintptr_t)getpagesize();
    for (size_t index = 0; index < kSmallCount; ++index) {
        pages[2 * index] = (uintptr_t)blocks[index] & -page;
        pages[2 * index + 1] = ((uintptr_t)blocks[index] + small_size(index) - 1) & -page;
    }
    qsort(pages, COUNT(pages), sizeof pages[0], by_address);
    char* end = letters;
    for (size_t at = 0; at < COUNT(pages); ++at) {
        if (at == 0 || pages[at] != pages[at - 1]) end = write_nodes(end, (void*)pages[at], 1);
    }
    printf("{\"name\": \"%s\", \"pages\": \"%.*s\"}\n", name, (int)(end - letters), letters);
}

static void pin(size_t cpu) {
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    CHECK(sched_setaffinity(0, sizeof set, &set) == 0);
}

// Every object comes through this one call of malloc, from callers whose frames are alike.
SITE static void* checked_malloc(size_t size) {
    void* block = malloc(size);
    CHECK(block != NULL);
    return block;
}

static int calls;  // keeps the functions below from ending in a jump
#define OBJECT_SITE(name)                   \
    SITE static void* name(size_t size) {   \
        void* block = checked_malloc(size); \
        __atomic_add_fetch(&calls, 1, 0);   \
        return block;                       \
    }
OBJECT_SITE(make_table)
OBJECT_SITE(make_other)
OBJECT_SITE(make_temporary)

static void large(void) {
    show("table", filled(make_table(kLarge), kLarge), kLarge);
    show("other", filled(make_other(kMedium), kMedium), kMedium);
}

// Objects of equal size, in turns.
static void twins(void) {
    static void* tables[kSmallCount];
    static void* others[kSmallCount];
    for (size_t index = 0; index < kSmallCount; ++index) {
        tables[index] = filled(make_table(small_size(index)), small_size(index));
        others[index] = filled(make_other(small_size(index)), small_size(index));
    }
    show_small("small tables", tables);
    show_small("small others", others);
    show("table", filled(make_table(kMedium), kMedium), kMedium);
    show("other", filled(make_other(kMedium), kMedium), kMedium);
}

SITE static void family(void) {
    void* aligned = NULL;
    CHECK(posix_memalign(&aligned, 64, kMedium) == 0);
    show("posix_memalign", filled(aligned, kMedium), kMedium);
    show("calloc", filled(calloc(kMedium, 1), kMedium), kMedium);
    show("realloc", filled(realloc(NULL, kMedium), kMedium), kMedium);
    show("reallocarray", filled(reallocarray(NULL, kMedium, 1), kMedium), kMedium);
    show("aligned_alloc", filled(aligned_alloc(2 * kMiB, kMedium), kMedium), kMedium);
    show("memalign", filled(memalign(8192, kMedium), kMedium), kMedium);
    show("valloc", filled(valloc(kMedium), kMedium), kMedium);
    show("pvalloc", filled(pvalloc(kMedium), kMedium), kMedium);
}

SITE static void grown(void) {
    void* block = marked_block(1024, 0);
    for (size_t size = 1024; size < 16 * kMiB; size *= 2) {
        void* larger = realloc(block, 2 * size);
        CHECK(larger != NULL && is_marked(larger, size, 0));
        block = mark(filled(larger, 2 * size), 2 * size, 0);
    }
    show("grown", block, 16 * kMiB);
}

static void on_each_socket(void* (*work)(void*)) {
    for (size_t socket = 0; socket < kSockets; ++socket) join_thread(start_thread(work, socket));
}

static void* own_objects(void* socket, bool then_free) {
    static void* small[kSmallCount];
    pin(2 * (size_t)socket);
    void* block = filled(make_table(kMedium), kMedium);
    for (size_t index = 0; index < kSmallCount; ++index) {
        small[index] = filled(make_table(small_size(index)), small_size(index));
    }
    show(socket ? "large 1" : "large 0", block, kMedium);
    show_small(socket ? "small 1" : "small 0", small);
    if (!then_free) return NULL;
    free(block);
    for (size_t index = 0; index < kSmallCount; ++index) free(small[index]);
    return NULL;
}

static void* keep_own_objects(void* socket) {
    return own_objects(socket, false);
}
static void* free_own_objects(void* socket) {
    return own_objects(socket, true);
}
static void sockets(void) {
    on_each_socket(keep_own_objects);
}
// The second thread is offered the memory that the first has touched and freed.
static void successors(void) {
    on_each_socket(free_own_objects);
}

static char* shared_array;

static void* fill_half(void* socket) {
    pin(2 * (size_t)socket);
    char* half = filled(shared_array + (size_t)socket * kLarge / 2, kLarge / 2);
    show(socket ? "half 1" : "half 0", half, kLarge / 2);
    return NULL;
}

static void shared(void) {
    shared_array = make_table(kLarge);
    on_each_socket(fill_half);
}

// The array is offered memory that the main thread has touched and freed.
static void shared_again(void) {
    free(filled(make_table(kLarge), kLarge));
    shared();
}

// 40 steps of at least 25 ms.
static void lifetimes(void) {
    void* table = filled(make_table(kMedium), kMedium);
    for (int step = 1; step <= 40; ++step) {
        void* temporary = filled(make_temporary(kMiB), kMiB);
        if (step == 40) show("temporary", temporary, kMiB);
        free(temporary);
        usleep(25 * 1000);
    }
    show("table", table, kMedium);
    free(table);
}

// Holds a table until its input ends.
static void waiting(void) {
    show("table", filled(make_table(kLarge), kLarge), kLarge);
    fflush(stdout);
    while (getchar() != EOF) continue;
}

int main(int argc, char** argv) {
    const Scenario scenarios[] = {
        {"large", large},         {"twins", twins},           {"family", family}, {"grown", grown},
        {"sockets", sockets},     {"successors", successors}, {"shared", shared}, {"shared-again", shared_again},
        {"lifetimes", lifetimes}, {"waiting", waiting},
    };
    pin((size_t)sched_getcpu());
    run_named(argc, argv, scenarios, COUNT(scenarios));
    return 0;
}
