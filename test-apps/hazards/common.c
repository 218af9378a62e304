#include "test-apps/hazards/common.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void fail(const char* file, int line, const char* condition) {
    dprintf(STDERR_FILENO, "%s:%d: failed: %s\n", file, line, condition);
    _exit(1);
}

static size_t next_mark(size_t at, size_t size) {
    const size_t edge = 32, stride = 4001;
    if (at < edge || at + edge >= size) return at + 1;
    return at + stride + edge < size ? at + stride : size - edge;
}

static unsigned char mark_at(size_t at, size_t seed) {
    return (unsigned char)(1 + (at + seed * 7) % 251);
}

void* mark(void* block, size_t size, size_t seed) {
    CHECK(block != NULL);
    for (size_t at = 0; at < size; at = next_mark(at, size)) ((unsigned char*)block)[at] = mark_at(at, seed);
    return block;
}

bool is_marked(const void* block, size_t size, size_t seed) {
    for (size_t at = 0; at < size; at = next_mark(at, size)) {
        if (((const unsigned char*)block)[at] != mark_at(at, seed)) return false;
    }
    return true;
}

void* marked_block(size_t size, size_t seed) {
    return mark(malloc(size), size, seed);
}

void check_and_free(void* block, size_t size, size_t seed) {
    CHECK(is_marked(block, size, seed));
    free(block);
}

size_t varied_size(size_t index) {
    const size_t scattered = index * 2654435761U >> 7;
    return 1 + scattered % (index % 61 == 7 ? 600000 : index % 5 == 0 ? 9000 : 300);
}

// The digits of `path` choose among four call sites at each of six levels.
__attribute__((noinline)) static void* allocate_along(size_t path, int levels, size_t size) {
    if (levels == 0) return malloc(size);
    void* volatile found[4];
    if (path % 4 == 0) return found[0] = allocate_along(path / 4, levels - 1, size);
    if (path % 4 == 1) return found[1] = allocate_along(path / 4, levels - 1, size);
    if (path % 4 == 2) return found[2] = allocate_along(path / 4, levels - 1, size);
    return found[3] = allocate_along(path / 4, levels - 1, size);
}

void churn(size_t first, size_t count) {
    enum { kLive = 16 };
    void* live[kLive];
    for (size_t index = first; index < first + count + kLive; ++index) {
        void** slot = &live[index % kLive];
        if (index >= first + kLive) check_and_free(*slot, varied_size(index - kLive), index - kLive);
        if (index >= first + count) continue;
        *slot = mark(allocate_along(index, 6, varied_size(index)), varied_size(index), index);
    }
}

pthread_t start_thread(void* (*work)(void*), size_t number) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, (void*)number) == 0);
    return thread;
}

void join_thread(pthread_t thread) {
    CHECK(pthread_join(thread, NULL) == 0);
}

void* open_plugin(const char* path, int flags) {
    void* plugin = dlopen(path, RTLD_NOW | flags);
    if (plugin == NULL) fail(__FILE__, __LINE__, dlerror());
    return plugin;
}

Function plugin_function(void* plugin, const char* name) {
    const union {
        void* address;
        Function function;
    } symbol = {dlsym(plugin, name)};
    CHECK(symbol.address != NULL);
    return symbol.function;
}

long status_kib(const char* label) {
    FILE* file = fopen("/proc/self/status", "r");
    CHECK(file != NULL);
    long value = -1;
    for (char line[256]; fgets(line, sizeof line, file);) {
        if (strncmp(line, label, strlen(label)) == 0) value = strtol(line + strlen(label), NULL, 10);
    }
    fclose(file);
    CHECK(value >= 0);
    return value;
}

void run_named(int argc, char** argv, const Scenario* scenarios, size_t count) {
    for (size_t index = 0; index < count; ++index) {
        if (argc != 2 || strcmp(argv[1], scenarios[index].name) != 0) continue;
        scenarios[index].run();
        return;
    }
    fail(__FILE__, __LINE__, "no such scenario");
}

int run_scenario(int argc, char** argv, const Scenario* scenarios, size_t count) {
    run_named(argc, argv, scenarios, count);
    puts("done");
    return 0;
}
