// 8 threads allocate while one forks 500 times. Each child allocates, frees, and writes to its parent's blocks.
#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"

enum { kThreads = 8, kForks = 500, kSmall = 100, kLarge = 3 << 20 };

static atomic_bool finished;

static void* allocate_until_finished(void* number) {
    for (size_t round = 0; !finished; ++round) {
        churn((size_t)number * 500 + round % 25 * 20, 20);
        usleep(200);  // leaves the children a CPU
    }
    return NULL;
}

int main(void) {
    void* small = marked_block(kSmall, 1);
    void* large = marked_block(kLarge, 1);
    pthread_t threads[kThreads];
    for (size_t number = 0; number < kThreads; ++number)
        threads[number] = start_thread(allocate_until_finished, number);

    for (size_t round = 0; round < kForks; ++round) {
        const pid_t child = fork();
        if (child == 0) {
            CHECK(is_marked(large, kLarge, 1));
            mark(large, 5000, 2);
            check_and_free(mark(small, kSmall, 2), kSmall, 2);
            check_and_free(large, 5000, 2);
            churn(round * 8, 8);
            _exit(0);
        }
        int status = -1;
        CHECK(waitpid(child, &status, 0) == child && status == 0);
        CHECK(is_marked(small, kSmall, 1) && is_marked(large, kLarge, 1));
    }

    finished = true;
    for (size_t number = 0; number < kThreads; ++number) join_thread(threads[number]);
    puts("done");
}
