// 10,000 short threads allocate in the destructors of their keys, through every round of them. Memory stays flat.
#include <stdio.h>

#include "test-apps/hazards/common.h"

static pthread_key_t key;

static void destroy(void* rounds_left) {
    check_and_free(marked_block(3000, 1), 3000, 1);
    pthread_setspecific(key, (void*)((size_t)rounds_left - 1));
}

static void* live_briefly(void* number) {
    pthread_setspecific(key, (void*)4);
    // Every other thread first meets the allocator as it dies.
    if ((size_t)number % 2 == 0) churn(0, 4);
    return NULL;
}

static void run_threads(size_t count) {
    for (size_t number = 0; number < count; ++number) join_thread(start_thread(live_briefly, number));
}

int main(void) {
    CHECK(pthread_key_create(&key, destroy) == 0);
    run_threads(1000);
    const long warm = status_kib("VmRSS:");
    run_threads(9000);
    CHECK(status_kib("VmRSS:") - warm < 6 * 1024L);
    puts("done");
}
