// Changes directory, then allocates in itself, in a forked child, in a child's new program and in its own next one.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"

__attribute__((noinline)) static void allocate_in_parent(void) {
    marked_block(11 * kMiB, 0);
}
__attribute__((noinline)) static void allocate_in_fork(void) {
    marked_block(12 * kMiB, 0);
}
__attribute__((noinline)) static void allocate_in_spawn(void) {
    marked_block(13 * kMiB, 0);
}
__attribute__((noinline)) static void allocate_after_exec(void) {
    marked_block(14 * kMiB, 0);
}

static void become(const char* role) {
    execl("/proc/self/exe", "process_family", role, (char*)NULL);
    fail(__FILE__, __LINE__, "exec");
}

int main(int argc, char** argv) {
    if (argc == 2) {
        (strcmp(argv[1], "spawn") == 0 ? allocate_in_spawn : allocate_after_exec)();
        puts(argv[1]);
        return 0;
    }
    // It has no child but those that it starts.
    CHECK(waitpid(-1, NULL, WNOHANG | __WALL) == -1 && errno == ECHILD);
    CHECK(mkdir("elsewhere", 0700) == 0 && chdir("elsewhere") == 0);
    allocate_in_parent();
    if (fork() == 0) {
        allocate_in_fork();
        return 0;
    }
    if (fork() == 0) become("spawn");
    for (int child = 0, status = -1; child < 2; ++child) CHECK(wait(&status) > 0 && status == 0);
    become("exec");
}
