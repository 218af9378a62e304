// Sends and receives through blocks that are freed and allocated again: mpirun -np 2 reused_buffers CASE...
//
// MPI caches its registrations by address. If the pages behind an address change and MPI is not told, the device goes
// on using the old ones, and a message arrives with the contents of an earlier round or not at all. For each case, the
// receiver prints how many messages were wrong, and what shows that the case put the cache to work.
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"

enum { kMessage = 24 << 10, kMostSizes = 4, kHeapBlocks = 200, kUnwritten = 0xff };
typedef enum { kMalloc, kCalloc, kRealloc, kWays } Way;

typedef struct {
    const char* name;
    void* (*run)(void*);
    int rounds;
    unsigned pause;  // in seconds, once while the blocks are held and once after they are freed
    size_t kib[kMostSizes];
} Case;

static int rank, messages, wrong, reused;
static long pinned_kib;

static void transfer(unsigned char* buffer, int value) {
    if (rank == 0) {
        MPI_Send(buffer, kMessage, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(buffer, kMessage, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        ++messages;
        wrong += buffer[0] != value || memcmp(buffer, buffer + 1, kMessage - 1) != 0;
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static unsigned char* fill(void* block, size_t size, int value) {
    CHECK(block != NULL);
    return memset(block, rank == 0 ? value : kUnwritten, size);
}

// Counts the blocks whose first message overlaps that of the round before.
static void note_address(const void* block, intptr_t* before) {
    reused += labs((intptr_t)block - *before) < kMessage;
    *before = (intptr_t)block;
}

// MPI's own blocks must lie below ours, or they keep the heap from shrinking.
static void* make_room_for_mpi(void) {
    static unsigned char zeroes[kMessage];
    for (int i = 0; i < 3; ++i) transfer(zeroes, 0);
    void* room[64];
    for (size_t i = 0; i < COUNT(room); ++i) room[i] = malloc(8000);
    void* fence = malloc(8000);
    for (size_t i = 0; i < COUNT(room); ++i) free(room[i]);
    return fence;
}

// glibc shrinks the heap of a thread by madvise, so the same addresses come back with other pages.
static void* shrink_the_heap(void* argument) {
    const Case* chosen = argument;
    void* fence = make_room_for_mpi();
    intptr_t before = 0;
    for (int round = 1; round <= chosen->rounds; ++round) {
        unsigned char* blocks[kHeapBlocks];
        for (size_t i = 0; i < kHeapBlocks; ++i) blocks[i] = fill(malloc(kMessage), kMessage, round);
        note_address(blocks[kHeapBlocks - 1], &before);
        transfer(blocks[kHeapBlocks - 1], round);
        pinned_kib = status_kib("VmPin:");
        for (size_t i = kHeapBlocks; i-- > 0;) free(blocks[i]);
    }
    free(fence);
    return NULL;
}

static void* allocate(Way way, void* kept, size_t size) {
    return way == kMalloc ? malloc(size) : way == kCalloc ? calloc(size, 1) : realloc(kept, size);
}

// Returns what is kept of the block until the next round.
static void* release(Way way, void* block, size_t size) {
    if (way == kRealloc) return realloc(block, size / 2);
    free(block);
    return NULL;
}

// Holds a block of each size from each function, and sends from its start, its middle and its end.
static void* reuse_blocks(void* argument) {
    const Case* chosen = argument;
    struct {
        unsigned char* start;
        size_t size;
        Way way;
        intptr_t before;
    } blocks[kMostSizes * kWays] = {0};
    int count = 0;
    for (; count < kMostSizes * kWays && chosen->kib[count / kWays] != 0; ++count) {
        blocks[count].size = chosen->kib[count / kWays] << 10;
        blocks[count].way = (Way)(count % kWays);
    }
    for (int round = 1; round <= chosen->rounds; ++round) {
        const int first_value = round * count;
        for (int i = 0; i < count; ++i) {
            void* block = allocate(blocks[i].way, blocks[i].start, blocks[i].size);
            blocks[i].start = fill(block, blocks[i].size, first_value + i);
            note_address(block, &blocks[i].before);
        }
        sleep(chosen->pause);
        for (int i = 0; i < count; ++i) {
            for (size_t half = 0; half <= 2; ++half)
                transfer(blocks[i].start + (blocks[i].size - kMessage) / 2 * half, first_value + i);
        }
        pinned_kib = status_kib("VmPin:");
        for (int i = count; i-- > 0;) blocks[i].start = release(blocks[i].way, blocks[i].start, blocks[i].size);
        if (round < chosen->rounds) sleep(chosen->pause);
    }
    for (int i = 0; i < count; ++i) free(blocks[i].start);
    return NULL;
}

static const Case kCases[] = {
    {"heap", shrink_the_heap, 4, 0, {0}},
    {"blocks", reuse_blocks, 3, 0, {64, 300, 3000}},
    {"large", reuse_blocks, 3, 0, {9000, 34000}},
    {"sleeping", reuse_blocks, 3, 2, {64, 300, 3000, 34000}},
};

static Case find_case(const char* name) {
    for (size_t i = 0; i < COUNT(kCases); ++i) {
        if (strcmp(kCases[i].name, name) == 0) return kCases[i];
    }
    fail(__FILE__, __LINE__, "the case is known");
}

int main(int argc, char** argv) {
    int level = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 1; i < argc; ++i) {
        Case chosen = find_case(argv[i]);
        messages = wrong = reused = 0;
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, chosen.run, &chosen) == 0);
        join_thread(thread);
        if (rank == 0) continue;
        printf("{\"case\": \"%s\", \"messages\": %d, \"wrong\": %d, \"reused\": %d, \"pinned_kib\": %ld}\n",
               chosen.name, messages, wrong, reused, pinned_kib);
    }
    MPI_Finalize();
}
