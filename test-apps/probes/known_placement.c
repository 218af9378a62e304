// Small OpenMP programs whose best placement is known: known_placement SCENARIO SECONDS [MIB].
//
// Each has one or two arrays of 16 MiB, or of the given size, from make_first and make_second. It fills them, and then
// calls `step` until its main thread has had that much CPU time. At the end it prints, for each array that is in use,
// the share of each thread's pages that lie on that thread's node. tests/support/known_placements.py has the right
// answers.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"

#define NAMED __attribute__((noinline))

// omp.h belongs to the compiler, so the linter has none.
int omp_get_num_threads(void);
int omp_get_thread_num(void);

// Arrays are shared out in chunks of 32 KiB. A sparse one has data in the first of every 16.
enum { kChunk = 4096, kSparseness = 16, kBoxes = 64, kSmallTable = 17 * 128, kReadsInPass = 20000 };

typedef enum {
    kSerially,
    kInParallel,    // each thread fills the part that it will use
    kInOtherParts,  // each fills the next thread's part
    kSparsely,      // serially
    kByManyPasses,  // serially, with reads and writes that take a quarter of the run
    kAndChecked,    // serially, and then read for a third of the run
    kAsOneCycle,    // each cache line has the index of the next
    kIntoBoxes,     // one thread allocates and fills all boxes
    kIntoOwnBoxes,  // each thread allocates and fills its own
} Fill;

typedef enum {
    kAbsent,
    kNever,
    kUpdateOwnPart,
    kReadOwnPart,
    kWriteOwnPart,
    kReadCyclically,
    kLookUp,           // all threads read all of it at random
    kLookUpAndMove,    // and each then rewrites its part
    kLookUpAndReload,  // and the kernel then rewrites it
    kFetch,            // all threads fetch rows of it at random, with libc's memcpy
    kScore,            // all threads write all of it at random
    kChase,
    kPoll,                // one word of it
    kReadWithSmallTable,  // for each word of its own part, a thread reads four of a table of 17 KiB
    kUpdateInOneThread,
} Use;

typedef struct {
    Fill fill;
    Use use;
    uint64_t* boxes[kBoxes];  // consecutive parts of one block, unless they are allocated apart
} Array;

typedef struct {
    const char* name;
    bool starts_threads_first;
    Array first;
    Array second;
} Program;

#define ARRAY(how_filled, how_used) {.fill = (how_filled), .use = (how_used)}

static Program programs[] = {
    {"serial_fill", .first = ARRAY(kSerially, kUpdateOwnPart)},
    {"serial_fill_read_only", .first = ARRAY(kSerially, kReadOwnPart)},
    {"serial_fill_write_only", .first = ARRAY(kSerially, kWriteOwnPart)},
    {"serial_fill_after_threads", true, .first = ARRAY(kSerially, kUpdateOwnPart)},
    {"parallel_fill", .first = ARRAY(kInParallel, kUpdateOwnPart)},
    {"both_fills", true, ARRAY(kSerially, kUpdateOwnPart), ARRAY(kInParallel, kUpdateOwnPart)},
    {"fill_in_other_parts", .first = ARRAY(kInOtherParts, kUpdateOwnPart)},
    {"cyclic", .first = ARRAY(kSerially, kReadCyclically)},
    {"boxes", .first = ARRAY(kIntoBoxes, kUpdateOwnPart)},
    {"own_boxes", .first = ARRAY(kIntoOwnBoxes, kUpdateOwnPart)},
    {"table", .first = ARRAY(kSerially, kLookUp)},
    {"table_filled_in_parallel", .first = ARRAY(kInParallel, kLookUp)},
    {"table_built_slowly", .first = ARRAY(kByManyPasses, kLookUp)},
    {"table_read_by_libc", .first = ARRAY(kSerially, kFetch)},
    {"tally", .first = ARRAY(kSerially, kScore)},
    {"positions", .first = ARRAY(kSerially, kLookUpAndMove)},
    {"reloaded", .first = ARRAY(kSerially, kLookUpAndReload)},
    {"sparse", .first = ARRAY(kSparsely, kLookUp)},
    {"one_thread", .first = ARRAY(kSerially, kUpdateInOneThread)},
    {"cold", .first = ARRAY(kSerially, kNever), .second = ARRAY(kSerially, kLookUp)},
    {"start_up", .first = ARRAY(kAndChecked, kNever), .second = ARRAY(kSerially, kReadOwnPart)},
    {"polled", .first = ARRAY(kSerially, kPoll), .second = ARRAY(kSerially, kReadOwnPart)},
    {"small_table", .first = ARRAY(kSerially, kReadWithSmallTable)},
    {"stream_and_chase", .first = ARRAY(kSerially, kReadOwnPart), .second = ARRAY(kAsOneCycle, kChase)},
};

static size_t words = 2 << 20;
static double seconds;
static uint64_t* small_table;
static int reloads;
static volatile uint64_t sink;

NAMED uint64_t* make_first(size_t count) {
    uint64_t* block = malloc(count * sizeof *block);
    CHECK(block != NULL);
    return block;
}

NAMED uint64_t* make_second(size_t count) {
    uint64_t* block = calloc(count, sizeof *block);
    CHECK(block != NULL);
    return block;
}

NAMED void make_small_table(void) {
    small_table = malloc(kSmallTable * sizeof *small_table);
    CHECK(small_table != NULL);
    for (size_t index = 0; index < kSmallTable; ++index) small_table[index] = index * 31 % 2048;
}

static double cpu_time(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static uint64_t next_random(uint64_t state) {
    return state * 6364136223846793005U + 1442695040888963407U;
}

static bool has_boxes(const Array* array) {
    return array->fill == kIntoBoxes || array->fill == kIntoOwnBoxes;
}

static bool is_shared(const Array* array) {
    return array->use >= kLookUp && array->use <= kPoll;
}

static size_t chunks_of(const Array* array) {
    return words / kChunk * (array->fill == kSparsely ? kSparseness : 1);
}

static uint64_t* chunk_of(const Array* array, size_t chunk) {
    const size_t in_box = chunks_of(array) / kBoxes;
    return array->boxes[chunk / in_box] + chunk % in_box * kChunk;
}

static int user_of(const Array* array, size_t chunk) {
    const size_t threads = (size_t)omp_get_num_threads();
    if (array->use == kUpdateInOneThread) return 0;
    if (array->use == kReadCyclically) return (int)(chunk % threads);
    if (has_boxes(array)) return (int)(chunk / (chunks_of(array) / kBoxes) % threads);
    return (int)(chunk * threads / chunks_of(array));
}

static void fill_chunk(const Array* array, size_t chunk) {
    uint64_t* data = chunk_of(array, chunk);
    for (size_t index = 0; index < kChunk; ++index) data[index] = chunk * kChunk + index;
}

static void allocate(Array* array, uint64_t* (*make)(size_t)) {
    const size_t in_box = chunks_of(array) / kBoxes * kChunk;
    if (has_boxes(array)) {
#pragma omp parallel for schedule(static, 1) if (array->fill == kIntoOwnBoxes)
        for (size_t box = 0; box < kBoxes; ++box) array->boxes[box] = make(in_box);
    } else if (array->use != kAbsent) {
        uint64_t* block = make(in_box * kBoxes);
        for (size_t box = 0; box < kBoxes; ++box) array->boxes[box] = block + box * in_box;
    }
}

static void fill(const Array* array) {
    if (array->use == kAbsent) return;
    uint64_t* data = array->boxes[0];
    if (array->fill == kInParallel || array->fill == kInOtherParts || array->fill == kIntoOwnBoxes) {
#pragma omp parallel
        for (size_t chunk = 0; chunk < chunks_of(array); ++chunk) {
            const int filler = (user_of(array, chunk) + (array->fill == kInOtherParts)) % omp_get_num_threads();
            if (filler == omp_get_thread_num()) fill_chunk(array, chunk);
        }
        return;
    }
    // A huge page would make a sparse array dense.
    if (array->fill == kSparsely)
        madvise((char*)data - (uintptr_t)data % 4096, words * kSparseness * 8, MADV_NOHUGEPAGE);
    for (size_t chunk = 0; chunk < chunks_of(array); chunk += array->fill == kSparsely ? kSparseness : 1)
        fill_chunk(array, chunk);
    while (array->fill == kByManyPasses && cpu_time() < seconds / 4) {
        for (size_t index = 1; index < words; ++index) data[index] += data[index - 1];
    }
    while (array->fill == kAndChecked && cpu_time() < seconds / 3) {
        for (size_t index = 0; index < words; index += 8) sink = data[index * 4099 % words];
    }
    if (array->fill != kAsOneCycle) return;
    for (size_t line = 0; line < words / 8; ++line) data[line * 8] = next_random(line) % (words / 8) * 8;
}

NAMED static void sweep(const Array* array, Use use) {
    uint64_t sum = 0;
    for (size_t chunk = 0; chunk < chunks_of(array); ++chunk) {
        if (user_of(array, chunk) != omp_get_thread_num()) continue;
        uint64_t* data = chunk_of(array, chunk);
        const uint64_t* table = small_table;
        if (use == kUpdateOwnPart || use == kUpdateInOneThread) {
            for (size_t index = 0; index < kChunk; ++index) data[index] += 1;
        } else if (use == kWriteOwnPart) {
            for (size_t index = 0; index < kChunk; ++index) data[index] = index;
        } else if (use == kReadWithSmallTable) {
            for (size_t index = 0; index < kChunk; ++index) sum += table[table[table[table[data[index] % 2048]]]];
        } else {
            for (size_t index = 0; index < kChunk; ++index) sum += data[index];
        }
    }
    sink = sum;
}

NAMED static uint64_t look_up(const uint64_t* data, size_t gap, uint64_t state) {
    const size_t last = words - 1;
    uint64_t sum = 0;
    for (int round = 0; round < kReadsInPass; ++round) {
        state = next_random(state);
        const size_t index = state >> 24 & last;
        sum += data[index + index / kChunk * gap];
    }
    sink = sum;
    return state;
}

NAMED static uint64_t pass(const Array* array, uint64_t state) {
    uint64_t* data = array->boxes[0];
    if (array->use == kScore) {
        for (int round = 0; round < kReadsInPass; ++round) {
            state = next_random(state);
            __atomic_fetch_add(&data[state >> 24 & (words - 1)], 1, __ATOMIC_RELAXED);
        }
    } else if (array->use == kFetch) {
        static volatile size_t row_size = 64;
        for (int round = 0; round < kReadsInPass; ++round) {
            uint64_t row[8];
            memcpy(row, &data[state >> 24 & (words - COUNT(row))], row_size);
            state = next_random(state + row[0]);
        }
    } else if (array->use == kChase) {
        size_t index = state >> 24 & (words - 8);
        for (int round = 0; round < kReadsInPass; ++round) index = data[index];
        state = next_random(state + index);
    } else if (array->use == kPoll) {
        for (int round = 0; round < kReadsInPass; ++round) state += *(volatile uint64_t*)data;
    } else if (is_shared(array)) {
        state = look_up(data, array->fill == kSparsely ? (kSparseness - 1) * kChunk : 0, state);
    } else {
        sweep(array, array->use);
    }
    return state;
}

// The file has two versions of the array, a word apart.
static void reload(const Array* array, size_t number) {
    const size_t size = words * sizeof(uint64_t);
    if (reloads == 0) {
        reloads = memfd_create("versions", 0);
        CHECK(write(reloads, array->boxes[0], size) == (ssize_t)size && write(reloads, &size, 8) == 8);
    }
    CHECK(pread(reloads, array->boxes[0], size, (off_t)(number % 2 * 8)) == (ssize_t)size);
}

// Each thread gives each array about the same time.
NAMED void step(const Program* program, size_t number) {
    const Array* const arrays[] = {&program->first, &program->second};
    for (size_t which = 0; which < COUNT(arrays); ++which) {
        const Array* array = arrays[which];
        if (array->use <= kNever) continue;
#pragma omp parallel if (array->use != kUpdateInOneThread)
        {
            uint64_t state = next_random(number * 1000 + (size_t)omp_get_thread_num());
            for (const double end = cpu_time() + 0.013; cpu_time() < end;) state = pass(array, state);
#pragma omp barrier
            if (array->use == kLookUpAndMove && number % 4 == 3) sweep(array, kUpdateOwnPart);
        }
        if (array->use == kLookUpAndReload && number % 3 == 0) reload(array, number);
    }
}

static void print_local_share(const char* name, const Array* array) {
    if (array->use <= kNever) return;
    double pages = 0;
    double local = 0;
#pragma omp parallel reduction(+ : pages, local)
    for (size_t chunk = 0; chunk < chunks_of(array); ++chunk) {
        if (!is_shared(array) && user_of(array, chunk) != omp_get_thread_num()) continue;
        void* page = chunk_of(array, chunk) + kChunk / 4 + chunk % 3 * 512;
        int node = -1;
        unsigned own = 0;
        if (syscall(SYS_move_pages, 0, 1, &page, NULL, &node, 0) != 0 || node < 0) continue;
        syscall(SYS_getcpu, NULL, &own, NULL);
        pages += 1;
        local += (unsigned)node == own;
    }
    if (pages > 0) printf("%s %.2f\n", name, local / pages);
}

int main(int argc, char** argv) {
    CHECK(argc == 3 || argc == 4);
    Program* program = programs;
    while (strcmp(program->name, argv[1]) != 0) CHECK(++program < programs + COUNT(programs));
    seconds = atof(argv[2]);
    if (argc == 4) words = (size_t)atoi(argv[3]) * kMiB / sizeof(uint64_t);
    CHECK(words >= (size_t)kBoxes * kChunk && (words & (words - 1)) == 0);

#pragma omp parallel if (program->starts_threads_first)
    sink = 0;
    if (program->first.use == kReadWithSmallTable) make_small_table();
    allocate(&program->first, make_first);
    // A first array that takes long to prepare is done before the second is made.
    if (program->first.fill != kAndChecked) allocate(&program->second, make_second);
    fill(&program->first);
    if (program->first.fill == kAndChecked) allocate(&program->second, make_second);
    fill(&program->second);
    for (size_t number = 0; cpu_time() < seconds; ++number) step(program, number);
    print_local_share("first", &program->first);
    print_local_share("second", &program->second);
    return 0;
}
