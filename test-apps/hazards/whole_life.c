// Usage: whole_life STEPS
// Does a little of everything that a long job does, and checks every block: a table that is only read until late,
// iterations with temporaries, zeroed and growing blocks, threads, a signal and a fork.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"

static const size_t kTableSize = 6 << 20;
static unsigned char* table;
static volatile sig_atomic_t signalled;

static void note_signal(int number) {
    signalled = number;
}

__attribute__((noipa)) void make_table(void) {
    table = marked_block(kTableSize, 1);
}

static void* read_table(void* number) {
    churn((size_t)number, 20);
    for (const clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 500;) CHECK(is_marked(table, kTableSize, 1));
    return NULL;
}

static void use_temporary(size_t size) {
    unsigned char* block = calloc(size, 1);
    CHECK(block != NULL);
    for (size_t at = 0; at < size; at += 4096) CHECK(block[at] == 0);
    block = realloc(mark(block, size, 2), 2 * size);
    CHECK(block != NULL);
    check_and_free(block, size, 2);
}

__attribute__((noipa)) void step(size_t number) {
    const pthread_t other = start_thread(read_table, number);
    use_temporary(number == 1 ? 5 * kMiB : 300 << 10);
    join_thread(other);
    usleep(20000);
}

int main(int argc, char** argv) {
    CHECK(argc == 2);
    puts("main");
    fflush(stdout);
    make_table();
    for (size_t number = 0; number < (size_t)atoi(argv[1]); ++number) step(number);

    signal(SIGUSR1, note_signal);
    CHECK(raise(SIGUSR1) == 0 && signalled == SIGUSR1);
    const pid_t child = fork();
    if (child == 0) {
        check_and_free(mark(table, kTableSize, 3), kTableSize, 3);
        use_temporary(kMiB);
        exit(0);
    }
    int status = 1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    CHECK(is_marked(table, kTableSize, 1));
    check_and_free(mark(table, kTableSize, 4), kTableSize, 4);
    puts("done");
}
