/* Areas and replica sets: placement by hand, for programs that can be edited. docs/reference/libraries.md is the guide.
 *
 * Link with -lmemplace-replicas. The preload is not needed. Any thread may make any call.
 * Calls that return int give MEMPLACE_REPLICAS_OK or an error code, and memplace_replicas_error() then names the cause.
 */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

enum memplace_replicas_status {
    MEMPLACE_REPLICAS_OK = 0,
    MEMPLACE_REPLICAS_BAD_ARGUMENT = 1,
    MEMPLACE_REPLICAS_NO_MEMORY = 2
};

/* The cause of this thread's last failure. It holds until the thread's next. */
const char* memplace_replicas_error(void);

/* An area is a kind of memory to allocate from. */
typedef struct memplace_area memplace_area;

/* `place` is "local", "bind", "interleave", "dram", "hbm" or "pm", and `nodes` is null, "0-3,8", a tier or "all", as in
 * a policy. What this machine cannot do becomes the nearest thing that it can. */
int memplace_area_create(memplace_area** area, const char* place, const char* nodes);
/* Why the area is not what was asked for, or "". An allocation that the kernel refuses to bind adds to it. */
const char* memplace_area_reason(const memplace_area* area);
/* Whole zeroed pages. Null on failure. */
void* memplace_area_allocate(memplace_area* area, size_t size);
/* Null is allowed. */
int memplace_area_free(memplace_area* area, void* block);
/* Frees the blocks that are left. Null is allowed. */
void memplace_area_destroy(memplace_area* area);

/* A replica set holds one read-only copy of some data for each NUMA node that has CPUs. */
typedef struct memplace_replicaset memplace_replicaset;

/* Chooses among a node's own memories, such as DRAM and HBM. */
enum memplace_criterion { MEMPLACE_BEST_BANDWIDTH = 0, MEMPLACE_BEST_LATENCY = 1 };

/* Sets the memory aside. A copy that would not fit is not made, and its threads get another. */
int memplace_replicaset_create(memplace_replicaset** set, size_t size, int criterion);
/* Copies `size` bytes into every replica. It may be called again, while no thread reads the replicas. */
int memplace_replicaset_init(memplace_replicaset* set, const void* data);
/* The replica for the CPU on which the caller runs. It takes a few nanoseconds, so a thread that may move can ask
 * often. */
const void* memplace_replicaset_closest(const memplace_replicaset* set);
int memplace_replicaset_copies(const memplace_replicaset* set);
/* Why there are fewer copies than nodes, or why a copy is not on its node, or "". */
const char* memplace_replicaset_reason(const memplace_replicaset* set);
/* Null is allowed. */
void memplace_replicaset_destroy(memplace_replicaset* set);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
