// Threads read a table on the heap with seeded keys, and compare each result with that from a twin outside the heap.
// Each line of the input changes what they do, and is echoed once they have done it for a while.
//
// Usage: stress SEED [PLUGIN...]     With plugins, the kernels come from each of those in turn.
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test-apps/steering/kernels.h"

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), _exit(1)))

enum { kThreads = 2, kCallsInRound = 400, kTableBytes = kEntries * sizeof(uint32_t) };

static uint32_t* table;
static uint32_t* twin;
static uint32_t* forbidden;
static uint32_t in_executable[kEntries];
static Kernel* const* kernels = subjects;

static uint64_t seed;
static pthread_t threads[kThreads];
static atomic_bool stops, reads_elsewhere, faults, takes_gs;
static atomic_long rounds;
static _Thread_local sigjmp_buf after_fault;
static _Thread_local const uint32_t* faulting_table;

static void on_fault(int signal, siginfo_t* info, void* context) {
    (void)signal, (void)context;
    CHECK(faulting_table != NULL && (uintptr_t)info->si_addr - (uintptr_t)faulting_table < kTableBytes);
    siglongjmp(after_fault, 1);
}

static void on_timer(int signal) {
    (void)signal;
    void* frames[32];
    CHECK(backtrace(frames, 32) > 0);
}

static void expect_fault(Kernel* kernel, uint64_t key) {
    faulting_table = forbidden;
    if (sigsetjmp(after_fault, 1) == 0) CHECK(!kernel(faulting_table, key) && !"a fault");
    faulting_table = NULL;
}

// Spins, so that the threads go on in the same microsecond.
static void await_other_threads(void) {
    static atomic_int arrivals;
    const int all = (arrivals++ / kThreads + 1) * kThreads;
    while (arrivals < all) continue;
}

// The threads make the first call of each kernel together.
static void set_gs(const uint64_t* base) {
    await_other_threads();
    CHECK(syscall(SYS_arch_prctl, ARCH_SET_GS, base) == 0);
    for (int kernel = 0; kernel < kKernels; ++kernel) {
        await_other_threads();
        CHECK(kernels[kernel](table, seed) == references[kernel](twin, seed));
    }
}

static void use_gs(void) {
    static _Thread_local uint64_t own_word = 42;
    static _Thread_local bool is_set;
    if (!is_set) set_gs(&own_word);
    is_set = true;
    uint64_t word = 0;
    __asm__ volatile("mov %%gs:0, %0" : "=r"(word) : : "memory");
    CHECK(word == own_word);
}

static void run_round(uint64_t* random) {
    for (int call = 0; call < kCallsInRound; ++call) {
        const uint64_t key = *random = mix(*random);
        const uint64_t kernel = (key >> 40) % kKernels;
        const uint32_t* const elsewhere[] = {table, table, twin, in_executable};
        const uint32_t* read = elsewhere[reads_elsewhere ? key >> 62 : 0];
        if (takes_gs) use_gs();
        if (faults && call % 50 == 0) expect_fault(kernels[kernel], key);
        CHECK(kernels[kernel](read, key) == references[kernel](twin, key));
    }
}

static void* read_tables(void* own_seed) {
    for (uint64_t random = (uintptr_t)own_seed; !stops; ++rounds) {
        run_round(&random);
        usleep(300);
    }
    return NULL;
}

static void start_threads(void) {
    stops = false;
    for (int i = 0; i < kThreads; ++i) {
        seed = mix(seed);
        CHECK(pthread_create(&threads[i], NULL, read_tables, (void*)(uintptr_t)seed) == 0);
    }
}

static void stop_threads(void) {
    stops = true;
    for (int i = 0; i < kThreads; ++i) pthread_join(threads[i], NULL);
}

static void fill(void) {
    for (int i = 0; i < kEntries; ++i) table[i] = twin[i] = in_executable[i] = (uint32_t)(seed = mix(seed));
}

static void load_plugin(const char* path) {
    static void* plugin;
    if (plugin != NULL) CHECK(dlclose(plugin) == 0);
    CHECK((plugin = dlopen(path, RTLD_NOW)) != NULL);
    CHECK((kernels = dlsym(plugin, "subjects")) != NULL);
}

static void read_in_child(void) {
    const pid_t child = fork();
    if (child == 0) {
        run_round(&seed);
        fill();
        run_round(&seed);
        _exit(0);
    }
    int status = 0;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void trace_on_timer(void) {
    on_timer(0);  // loads the unwinder
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = on_timer, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
}

static void obey(const char* command, char** plugins, int plugin_count) {
    static int reloads;
    const bool rewrites = strcmp(command, "rewrite") == 0;
    const bool reloads_plugin = strcmp(command, "reload") == 0;
    if (rewrites || reloads_plugin) stop_threads();
    if (rewrites) fill();
    if (reloads_plugin) load_plugin(plugins[++reloads % plugin_count]);
    if (rewrites || reloads_plugin) start_threads();
    if (strcmp(command, "fork") == 0) read_in_child();
    if (strcmp(command, "trace") == 0) trace_on_timer();
    if (strcmp(command, "gs") == 0) takes_gs = true;
    reads_elsewhere = strcmp(command, "elsewhere") == 0;
    faults = strcmp(command, "fault") == 0;
}

__attribute__((noinline)) static uint32_t* make_table(void) {
    return memset(malloc(kTableBytes), 1, kTableBytes);
}

int main(int argc, char** argv) {
    CHECK(argc >= 2);
    seed = strtoull(argv[1], NULL, 10);
    table = make_table();
    twin = mmap(NULL, kTableBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    forbidden = mmap(NULL, kTableBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
    fill();
    if (argc > 2) load_plugin(argv[2]);
    start_threads();
    for (char command[32]; scanf("%31s", command) == 1; fflush(stdout)) {
        obey(command, argv + 2, argc - 2);
        for (const long until = rounds + 40; rounds < until;) usleep(1000);
        puts(command);
    }
    stop_threads();
    free(table);
}
