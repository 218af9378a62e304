// A callback of dl_iterate_phdr waits for a thread that allocates at new sites. Python's threadpoolctl does so when it
// waits for the interpreter's lock.
#include <link.h>
#include <semaphore.h>
#include <stdio.h>

#include "test-apps/hazards/common.h"

static sem_t may_start, has_finished;
static void (*work_of_plugin)(void);

static void* allocate_meanwhile(void* unused) {
    CHECK(sem_wait(&may_start) == 0);
    churn(0, 50);
    work_of_plugin();
    CHECK(sem_post(&has_finished) == 0);
    return unused;
}

static int wait_for_thread(struct dl_phdr_info* module, size_t size, void* unused) {
    (void)module, (void)size, (void)unused;
    CHECK(sem_post(&may_start) == 0 && sem_wait(&has_finished) == 0);
    return 1;
}

int main(int argc, char** argv) {
    CHECK(argc == 2 && sem_init(&may_start, 0, 0) == 0 && sem_init(&has_finished, 0, 0) == 0);
    work_of_plugin = plugin_function(open_plugin(argv[1], 0), "work");
    const pthread_t thread = start_thread(allocate_meanwhile, 0);
    dl_iterate_phdr(wait_for_thread, NULL);
    join_thread(thread);
    puts("done");
}
