/* Tally servers: Monte Carlo tallies that no single host can hold. docs/guides/tallies.md is the guide.
 *
 * A tally is an array of bins, numbered from 0. Some ranks of a communicator become servers and hold the bins; the
 * others compute and send them scores. With no servers, every rank holds all bins and the same calls reduce them.
 *
 * Calls that return int give MEMPLACE_TALLY_OK or an error code, and memplace_tally_error() then names the cause.
 * A *collective* call is made by every compute rank. It fails on all of them or on none, also when they make
 * different calls by mistake.
 *
 * Several threads may call at once. That needs MPI_THREAD_SERIALIZED, or MPI_THREAD_MULTIPLE if anything
 * else in the process (another tally too) uses MPI at the same time.
 */
#pragma once

#include <mpi.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef struct memplace_tally memplace_tally;

enum memplace_tally_status {
    MEMPLACE_TALLY_OK = 0,
    MEMPLACE_TALLY_BAD_ARGUMENT = 1,
    MEMPLACE_TALLY_OUT_OF_RANGE = 2,
    MEMPLACE_TALLY_NOT_FINITE = 3,
    MEMPLACE_TALLY_OUT_OF_ORDER = 4,
    MEMPLACE_TALLY_TOO_LARGE = 5,
    MEMPLACE_TALLY_FILE_ERROR = 6,
    MEMPLACE_TALLY_THREAD_LEVEL = 7
};

/* How scores travel to the servers. In each mode the caller may reuse its array at once. */
enum memplace_tally_mode {
    MEMPLACE_TALLY_PACKED = 0,      /* many events a message */
    MEMPLACE_TALLY_NONBLOCKING = 1, /* one event a message, sent while the caller goes on */
    MEMPLACE_TALLY_BLOCKING = 2     /* one event a message, and the caller waits for the send */
};

/* The same on every rank. Zero selects a field's default. */
typedef struct memplace_tally_options {
    int64_t bins;          /* each takes 24 bytes where it is held */
    int32_t servers;       /* fewer than the ranks; with 0, every rank holds all bins */
    int32_t mode;          /* a memplace_tally_mode */
    int32_t message_bytes; /* the longest message (64 KiB); longer events are split */
    int32_t in_flight;     /* how many messages a rank has under way before it waits (64) */
    int64_t host_memory;   /* bytes that bins may take on one host (what the host and the job's cgroup have free) */
} memplace_tally_options;

/* Collective over all of `comm`. Compute ranks, of which rank 0 is always one, get a communicator of their own in
 * `compute`, theirs to free. Servers get MPI_COMM_NULL, and call memplace_tally_serve next. */
int memplace_tally_create(MPI_Comm comm, const memplace_tally_options* options, memplace_tally** tally,
                          MPI_Comm* compute);

/* On a server: serves until the compute ranks destroy the tally. */
int memplace_tally_serve(memplace_tally* tally);

/* Opens a batch on this rank. */
int memplace_tally_begin_batch(memplace_tally* tally);

/* Adds one event's `scores` to the bins from `first` on. An event that is refused adds nothing. */
__attribute__((warn_unused_result)) int memplace_tally_score(memplace_tally* tally, int64_t first, int64_t count,
                                                             const double* scores);

/* Collective. Each bin's total over the batch becomes one sample. Does not wait for the servers to add them up. */
int memplace_tally_end_batch(memplace_tally* tally);

/* How many batches have ended, those of a resumed checkpoint included; -1 for an error. */
int64_t memplace_tally_batches(const memplace_tally* tally);

/* The mean over the ended batches, and its standard error (NaN after one batch), of the bins from `first` on.
 * Any compute rank may read any range, also during a batch. Either array may be NULL. */
int memplace_tally_read(memplace_tally* tally, int64_t first, int64_t count, double* mean, double* standard_error);

/* Collective, between batches. The ranks that hold bins write or read their own parts of one file, so all must see it.
 * A file is replaced only once its successor is whole and on disk. */
int memplace_tally_write(memplace_tally* tally, const char* path); /* a .npy file of mean and standard_error */
int memplace_tally_checkpoint(memplace_tally* tally, const char* path);
int memplace_tally_resume(memplace_tally* tally, const char* path); /* before the first batch; any number of servers */

/* Collective; servers call it too, after serving. Frees the tally even when it reports a batch that was never ended.
 * MPI_Finalize releases the servers of a tally that was not destroyed. */
int memplace_tally_destroy(memplace_tally* tally);

/* The cause of this thread's latest error. */
const char* memplace_tally_error(void);

/* Not for calling: all bins are allocated here, so that a policy can place them with
 * function = "memplace_tally_allocate_bins". */
void* memplace_tally_allocate_bins(size_t bytes);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
