// What the hazard programs share. Each program checks itself, and prints only what must not vary between runs.
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

static const size_t kMiB = 1 << 20;

__attribute__((noreturn)) void fail(const char* file, int line, const char* condition);

// Marks a block with `seed`: both ends of it, and a byte of each page between.
void* mark(void* block, size_t size, size_t seed);
bool is_marked(const void* block, size_t size, size_t seed);
void* marked_block(size_t size, size_t seed);
void check_and_free(void* block, size_t size, size_t seed);

// A size that is mostly small, and now and then some hundreds of KiB.
size_t varied_size(size_t index);
// Allocates, checks and frees `count` blocks of varied sizes, each through a different call stack from `first` on.
void churn(size_t first, size_t count);

// 1 MiB of ones. A program may change the even bytes. Only programs have it, not plugins: see warm_up.c.
char* early_table(void);

pthread_t start_thread(void* (*work)(void*), size_t number);
void join_thread(pthread_t thread);

typedef void (*Function)(void);
void* open_plugin(const char* path, int flags);
Function plugin_function(void* plugin, const char* name);

typedef struct {
    const char* name;
    Function run;
} Scenario;
// Runs the scenario that the only argument names, and fails if there is none.
void run_named(int argc, char** argv, const Scenario* scenarios, size_t count);
// The same, and prints "done". Returns the program's exit status.
int run_scenario(int argc, char** argv, const Scenario* scenarios, size_t count);

// A line of /proc/self/status that counts in KiB, such as "VmRSS:".
long status_kib(const char* label);

#ifdef __cplusplus
}
#endif
