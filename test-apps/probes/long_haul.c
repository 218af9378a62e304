// Does for SECONDS what a long job does, over and over, and mostly sleeps: long_haul SECONDS.
// After each round it prints the second, its resident KiB, its mappings, its descriptors and its threads.
#include <dirent.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"

#define KEPT __attribute__((noinline)) static

enum { kTableWords = 1 << 20, kBoxes = 12, kBoxWords = 1 << 18, kStepsInRound = 8 };

static uint64_t* table;
static uint64_t table_factor;
static uint64_t* boxes[kBoxes];
static uint64_t sweeps;

KEPT uint64_t* load_table(void) {
    uint64_t* words = malloc(kTableWords * sizeof *words);
    table_factor += 2;
    for (uint64_t index = 0; index < kTableWords; ++index) words[index] = index * table_factor;
    return words;
}

KEPT uint64_t* make_box(void) {
    uint64_t* words = malloc(kBoxWords * sizeof *words);
    for (size_t index = 0; index < kBoxWords; ++index) words[index] = sweeps;
    return words;
}

KEPT void look_up(uint64_t state, int count) {
    for (int lookup = 0; lookup < count; ++lookup) {
        state = state * 6364136223846793005U + 1;
        CHECK(table[(state >> 32) % kTableWords] == (state >> 32) % kTableWords * table_factor);
    }
}

static void* work(void* number) {
    look_up((uintptr_t)number, 300000);
    churn((uintptr_t)number * 20, 20);
    return NULL;
}

KEPT void push(void) {
    for (size_t box = 0; box < kBoxes; ++box) {
        for (int pass = 0; pass < 4; ++pass) {
            for (size_t index = 0; index < kBoxWords; ++index) CHECK(boxes[box][index] == sweeps);
        }
        for (size_t index = 0; index < kBoxWords; ++index) boxes[box][index] = sweeps + 1;
    }
    ++sweeps;
}

KEPT void step(void) {
    const pthread_t threads[] = {start_thread(work, 0), start_thread(work, 1)};
    push();
    for (size_t index = 0; index < COUNT(threads); ++index) join_thread(threads[index]);
    usleep(500000);
}

static void fork_a_child(void) {
    const pid_t child = fork();
    if (child == 0) {
        look_up(2, 1000);
        table[0] = boxes[0][0] = 1;
        churn(0, 10);
        _exit(0);
    }
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0 && table[0] == 0);
}

static int entries_of(const char* path) {
    DIR* directory = opendir(path);
    CHECK(directory != NULL);
    int count = -2;
    while (readdir(directory) != NULL) ++count;
    closedir(directory);
    return count;
}

static int mappings(void) {
    FILE* maps = fopen("/proc/self/maps", "r");
    CHECK(maps != NULL);
    int lines = 0;
    for (int letter = 0; (letter = getc(maps)) != EOF;) lines += letter == '\n';
    fclose(maps);
    return lines;
}

int main(int argc, char** argv) {
    CHECK(argc == 2);
    const time_t start = time(NULL);
    table = load_table();
    for (size_t box = 0; box < kBoxes; ++box) boxes[box] = make_box();
    for (size_t round = 0; time(NULL) - start < atol(argv[1]); ++round) {
        for (int count = 0; count < kStepsInRound; ++count) step();
        printf("%ld %ld %d %d %d\n", time(NULL) - start, status_kib("VmRSS:"), mappings(), entries_of("/proc/self/fd"),
               entries_of("/proc/self/task"));
        fflush(stdout);
        fork_a_child();
        free(boxes[round % kBoxes]);
        boxes[round % kBoxes] = make_box();
        if (round % 2 == 0) continue;
        free(table);
        table = load_table();
    }
    return 0;
}
