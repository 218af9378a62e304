// Calls functions that have several versions, and prints which it has reached.

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "test-apps/hazards/common.h"

long ibv_reg_mr(void* domain, void* buffer, size_t size, int access);
long first_ibv_reg_mr(void* domain, void* buffer, size_t size, int access);
__asm__(".symver first_ibv_reg_mr, ibv_reg_mr@IBVERBS_1.0");

int main(void) {
    void* buffer = malloc(kMiB);
    printf("%ld %ld\n", ibv_reg_mr(NULL, buffer, kMiB, 0), first_ibv_reg_mr(NULL, buffer, kMiB, 0));
    free(buffer);

    // The first versions of these take no size, want a buffer, and write only an int.
    cpu_set_t cpus;
    CHECK(sched_getaffinity(0, sizeof cpus, &cpus) == 0 && CPU_COUNT(&cpus) > 0);
    CHECK(pthread_getaffinity_np(pthread_self(), sizeof cpus, &cpus) == 0);
    char* path = realpath("/", NULL);
    CHECK(path != NULL);
    free(path);
    timer_t timer = &timer;
    struct itimerspec left;
    CHECK(timer_create(CLOCK_MONOTONIC, NULL, &timer) == 0 && timer_gettime(timer, &left) == 0);
    CHECK(timer_delete(timer) == 0);
}
