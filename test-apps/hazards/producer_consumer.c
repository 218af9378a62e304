// Blocks are allocated by one thread and grown and freed by another, so an address is reused the moment it is free.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"

enum { kPairs = 2, kBatches = 300, kBatch = 100 };

static int pipes[kPairs][2];

__attribute__((noinline)) static void* produce(void* pair) {
    for (size_t first = 0; first < (size_t)kBatches * kBatch; first += kBatch) {
        void* batch[kBatch];
        for (size_t at = 0; at < kBatch; ++at) batch[at] = marked_block(varied_size(first + at), at);
        CHECK(write(pipes[(size_t)pair][1], batch, sizeof batch) == sizeof batch);
    }
    return NULL;
}

__attribute__((noinline)) static void* consume(void* pair) {
    for (size_t first = 0; first < (size_t)kBatches * kBatch; first += kBatch) {
        void* batch[kBatch];
        CHECK(read(pipes[(size_t)pair][0], batch, sizeof batch) == sizeof batch);
        for (size_t at = 0; at < kBatch; ++at) {
            const size_t size = varied_size(first + at);
            check_and_free(realloc(batch[at], size + varied_size(at)), size, at);
        }
    }
    return NULL;
}

int main(void) {
    pthread_t threads[kPairs][2];
    for (size_t pair = 0; pair < kPairs; ++pair) {
        CHECK(pipe(pipes[pair]) == 0);
        threads[pair][0] = start_thread(produce, pair);
        threads[pair][1] = start_thread(consume, pair);
    }
    for (size_t pair = 0; pair < kPairs; ++pair) {
        join_thread(threads[pair][0]);
        join_thread(threads[pair][1]);
    }
    puts("done");
}
