// Forks in its constructor, as libraries do that try an instruction or a driver out in a child.
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"

__attribute__((constructor)) static void try_out_in_child(void) {
    const pid_t child = fork();
    if (child == 0) {
        free(malloc(100));
        _exit(0);
    }
    CHECK(waitpid(child, NULL, 0) == child);
}
