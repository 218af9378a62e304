/* Staging: computes on copies in fast memory of data that lives in a slow tier. See docs/reference/libraries.md.
 *
 * The program queues *batches*, and then takes them in that order. While it works on one, helper threads copy the next
 * in and the last one back. A batch has one or more *parts*, such as the arrays of one box of particles. Batches may
 * overlap: each sees what those before it wrote.
 *
 * From memplace_stage_add until memplace_stage_finish, the program leaves the parts' own memory alone.
 * One thread at a time may call a stage, while any number use its copies. A forked child cannot use it.
 *
 * Calls that return int give MEMPLACE_STAGE_OK or an error code, and memplace_stage_error() then names the cause.
 */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef struct memplace_stage memplace_stage;

enum memplace_stage_status {
    MEMPLACE_STAGE_OK = 0,
    MEMPLACE_STAGE_BAD_ARGUMENT = 1,
    MEMPLACE_STAGE_TOO_LARGE = 2,    /* the batch does not fit a buffer */
    MEMPLACE_STAGE_OUT_OF_ORDER = 3, /* no batch is queued */
    MEMPLACE_STAGE_NO_RESOURCES = 4  /* memory, threads or the node */
};

enum memplace_stage_access {
    MEMPLACE_STAGE_READ = 1,  /* copied in, and never back */
    MEMPLACE_STAGE_WRITE = 2, /* not copied in: the program sets every byte, and all go back */
    MEMPLACE_STAGE_UPDATE = 3 /* copied in; only the cache lines that then differ go back */
};

typedef struct memplace_stage_part {
    void* data;
    size_t bytes;
    int access; /* a memplace_stage_access */
} memplace_stage_part;

typedef struct memplace_stage_counts {
    size_t bytes_in;
    size_t bytes_out;
    double seconds_waited; /* in memplace_stage_next and memplace_stage_finish: the copying that was not hidden */
} memplace_stage_counts;

#define MEMPLACE_STAGE_MAX_PARTS 256
#define MEMPLACE_STAGE_LOCAL_NODE (-1)

/* Takes three buffers, each for a batch of up to batch_bytes, on that NUMA node or on the calling thread's.
 * `memplace model migration` tells how many helpers a phase needs. With 0, the caller does the copying. */
int memplace_stage_create(size_t batch_bytes, int helpers, int node, memplace_stage** stage);
/* Finishes first. The stage may be NULL. */
void memplace_stage_destroy(memplace_stage* stage);

/* Queues a batch. The array is copied. A part that is written must not overlap another part of its batch. */
int memplace_stage_add(memplace_stage* stage, const memplace_stage_part* parts, size_t count);
/* Gives up the present batch, if any, and waits for the next. copies[i] is then the copy of its part i, at the same
 * offset within a cache line as the part itself. */
int memplace_stage_next(memplace_stage* stage, void** copies);
/* Gives up the present batch, drops those not yet taken, and waits until all that was written is back. */
int memplace_stage_finish(memplace_stage* stage);

int memplace_stage_get_counts(memplace_stage* stage, memplace_stage_counts* counts);
/* Of the calling thread's last failure. */
const char* memplace_stage_error(void);

/* The copies by themselves, for ranges that do not overlap. Their stores pass by the cache. */
void memplace_stage_copy(void* to, const void* from, size_t bytes);
/* Writes only the cache lines of `to` that differ. Returns how many bytes that was. */
size_t memplace_stage_write_back(void* to, const void* from, size_t bytes);
/* What they use on this CPU: "avx512", "avx2" or "portable". */
const char* memplace_stage_instructions(void);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
