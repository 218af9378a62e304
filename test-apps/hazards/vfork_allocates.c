// A thread's first allocation is made by its child of vfork, as with an old popen. Then other threads start.
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"

static pthread_barrier_t child_is_gone;

static void* allocate(void* unused) {
    for (size_t round = 0; round < 50000; ++round) {
        const size_t seed = (size_t)&round + round;
        const size_t size = round % 2 == 0 ? 64 : 40000;
        check_and_free(marked_block(size, seed), size, seed);
    }
    return unused;
}

static void* spawn_and_allocate(void* unused) {
    const pid_t child = vfork();  // NOLINT(bugprone-unsafe-functions): the misuse is the point
    if (child == 0) {
        free(malloc(40000));
        _exit(0);
    }
    CHECK(waitpid(child, NULL, 0) == child);
    pthread_barrier_wait(&child_is_gone);
    return allocate(unused);
}

int main(void) {
    pthread_barrier_init(&child_is_gone, NULL, 2);
    pthread_t threads[4] = {start_thread(spawn_and_allocate, 0)};
    pthread_barrier_wait(&child_is_gone);
    for (size_t index = 1; index < COUNT(threads); ++index) threads[index] = start_thread(allocate, index);
    for (size_t index = 0; index < COUNT(threads); ++index) join_thread(threads[index]);
    puts("done");
}
