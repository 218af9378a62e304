// Allocates, then ends without running any exit handler: by `exit` (_exit), `abort` or `kill`.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"

__attribute__((noinline)) static void allocate_before_the_end(void) {
    marked_block(10 * kMiB, 0);
}

int main(int argc, char** argv) {
    CHECK(argc == 2 && setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
    churn(0, 200);
    allocate_before_the_end();
    puts("ending");
    fflush(stdout);
    if (strcmp(argv[1], "abort") == 0) abort();
    if (strcmp(argv[1], "kill") == 0) raise(SIGKILL);
    _exit(7);
}
