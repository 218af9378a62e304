// Keeps tables, and does with them what each line of its input says. It answers each with one line.
//
//   load COUNT SIZE SEED    allocates and fills COUNT more tables; answers with the address of the first
//   sparse SIZE STEP        allocates one more table, and writes a word every STEP bytes
//   static SIZE SEED        fills one more table in static data; `map` in a private mapping; `plugin` in a library
//   file SIZE [MAPPED]      maps ./table.bin read-only, and takes its start as one more table
//   read TABLE              reads ./table.bin into it
//   cut TABLE SIZE          unmaps all after that size, and answers with the sum that the rest had
//   grow TABLE SIZE         by mremap
//   discard TABLE           by madvise
//   unload TABLE            closes its library
//   sum                     the sum of all tables
//   set TABLE WORD VALUE    writes a word
//   scatter TABLE STEP      writes the process's id to every STEP-th word
//   rewrite TABLE           starts a thread that keeps writing to all of the table
//   free TABLE
//   await TABLE             waits until all of the table is mapped from files
//   sealed TABLE            1 if its middle is, else 0
//   move CPU                binds the calling thread
//   node TABLE              the node of its middle
//   transport               calls the function of that name
//   fork                    a child takes over, and this process waits for it

#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"
#include "test-apps/replication/tables.h"

static struct Table {
    uint64_t* words;
    size_t count;
} tables[10000];
static size_t table_count;
uint64_t static_table[8 << 20];
static void* plugin;

static uint64_t load(size_t count, size_t size, uint64_t seed) {
    CHECK(count > 0 && table_count + count <= COUNT(tables));
    for (size_t i = 0; i < count; ++i) tables[table_count++] = (struct Table){load_table(size, seed + i), size / 8};
    return (uintptr_t)tables[table_count - count].words;
}

static uint64_t load_sparsely(size_t size, size_t step) {
    tables[table_count] = (struct Table){load_sparse_table(size, step), size / 8};
    return table_count++;
}

static uint64_t add(void* words, size_t size) {
    CHECK(words != NULL && words != MAP_FAILED);
    tables[table_count] = (struct Table){words, size / 8};
    return table_count++;
}

static uint64_t add_and_fill(uint64_t* words, size_t size, uint64_t seed) {
    const uint64_t number = add(words, size);
    for (size_t i = 0; i < size / 8; ++i) words[i] = table_word(seed, i);
    return number;
}

static void* map_privately(size_t size) {
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void* map_file(size_t size) {
    const int file = open("table.bin", O_RDONLY);
    void* words = mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0);
    close(file);
    return words;
}

static void* table_of_plugin(void) {
    plugin = open_plugin("libstatic_table.so", RTLD_NOW);
    return dlsym(plugin, "plugin_table");
}

static uint64_t cut(struct Table* table, size_t size) {
    const uint64_t sum = sum_words(table->words, size / 8);
    CHECK(munmap(table->words + size / 8, table->count * 8 - size) == 0);
    table->count = size / 8;
    return sum;
}

__attribute__((noinline)) uint64_t transport(void) {
    uint64_t sum = 0;
    for (size_t i = 0; i < table_count; ++i) sum += sum_words(tables[i].words, tables[i].count);
    return sum;
}

static uint64_t sum_all(void) {
    uint64_t sum = 0;
    for (size_t i = table_count; i-- > 0;) sum += sum_words(tables[i].words, tables[i].count);
    return sum;
}

static void* rewrite(void* number) {
    const struct Table* table = &tables[(size_t)number];
    for (;; sleep_milliseconds(5)) {
        for (size_t i = 0; i < table->count; i += 512) __atomic_fetch_add(&table->words[i], 0, __ATOMIC_RELAXED);
    }
    return NULL;
}

static uint64_t bind_to(size_t cpu) {
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    return sched_setaffinity(0, sizeof cpus, &cpus) == 0;
}

static uint64_t node_of(const uint64_t* word) {
    int node = -1;
    read_word(word, 0);
    CHECK(syscall(SYS_move_pages, 0, 1, &word, NULL, &node, 0) == 0);
    return (uint64_t)node;
}

static uint64_t hand_over_to_child(void) {
    const pid_t child = fork();
    int status = 0;
    if (child != 0) _exit(waitpid(child, &status, 0) == child && status == 0 ? 0 : 1);
    return (uint64_t)getpid();
}

static uint64_t obey_on(struct Table* table, const char* command, const uint64_t arguments[3]) {
    if (strcmp(command, "cut") == 0) return cut(table, arguments[1]);
    if (strcmp(command, "sealed") == 0) return is_file_backed(table->words + table->count / 2);
    if (strcmp(command, "node") == 0) return node_of(table->words + table->count / 2);
    if (strcmp(command, "set") == 0) {
        table->words[arguments[1]] = arguments[2];
    } else if (strcmp(command, "scatter") == 0) {
        for (size_t i = 0; i < table->count; i += arguments[1]) table->words[i] = (uint64_t)getpid();
    } else if (strcmp(command, "rewrite") == 0) {
        start_thread(rewrite, arguments[0]);
    } else if (strcmp(command, "read") == 0) {
        CHECK(read(open("table.bin", O_RDONLY), table->words, table->count * 8) == (ssize_t)table->count * 8);
    } else if (strcmp(command, "grow") == 0) {
        *table = (struct Table){mremap(table->words, table->count * 8, arguments[1], MREMAP_MAYMOVE), arguments[1] / 8};
    } else if (strcmp(command, "discard") == 0) {
        CHECK(madvise(table->words, table->count * 8, MADV_DONTNEED) == 0);
    } else if (strcmp(command, "unload") == 0) {
        CHECK(dlclose(plugin) == 0);
        *table = (struct Table){0};
    } else if (strcmp(command, "free") == 0) {
        free(table->words);
        *table = (struct Table){0};
    } else {
        CHECK(strcmp(command, "await") == 0);
        for (size_t i = 0; i < table->count; i += kMiB / 8) await_file_backed(table->words + i);
    }
    return 0;
}

static uint64_t obey(const char* command, const uint64_t arguments[3]) {
    if (strcmp(command, "load") == 0) return load(arguments[0], arguments[1], arguments[2]);
    if (strcmp(command, "sparse") == 0) return load_sparsely(arguments[0], arguments[1]);
    if (strcmp(command, "static") == 0) return add_and_fill(static_table, arguments[0], arguments[1]);
    if (strcmp(command, "map") == 0) return add_and_fill(map_privately(arguments[0]), arguments[0], arguments[1]);
    if (strcmp(command, "plugin") == 0) return add_and_fill(table_of_plugin(), arguments[0], arguments[1]);
    if (strcmp(command, "file") == 0) return add(map_file(arguments[arguments[1] != 0]), arguments[0]);
    if (strcmp(command, "sum") == 0) return sum_all();
    if (strcmp(command, "transport") == 0) return transport();
    if (strcmp(command, "move") == 0) return bind_to(arguments[0]);
    if (strcmp(command, "fork") == 0) return hand_over_to_child();
    CHECK(arguments[0] < table_count);
    return obey_on(&tables[arguments[0]], command, arguments);
}

int main(void) {
    for (char line[256]; fgets(line, sizeof line, stdin) != NULL; fflush(stdout)) {
        char* rest = line + strcspn(line, " \n");
        *rest++ = '\0';
        uint64_t arguments[3];
        for (size_t i = 0; i < COUNT(arguments); ++i) arguments[i] = strtoull(rest, &rest, 10);
        printf("%" PRIu64 "\n", obey(line, arguments));
    }
}
