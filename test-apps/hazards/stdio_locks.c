// stdio allocates while it holds a stream's lock or that of the list of streams, in threads that contend for both.
#include <stdio.h>
#include <stdlib.h>

#include "test-apps/hazards/common.h"

enum { kRounds = 1000 };

static void* read_lines(void* unused) {
    for (int round = 0; round < kRounds; ++round) {
        FILE* file = fopen("lines", "r");
        char* line = NULL;
        size_t capacity = 0;
        int lines = 0;
        CHECK(file != NULL);
        while (getline(&line, &capacity, file) > 0) ++lines;
        CHECK(lines == 8 && fclose(file) == 0);
        free(line);
    }
    return unused;
}

static void* flush_all(void* unused) {
    for (int round = 0; round < 20 * kRounds; ++round) fflush(NULL);
    return unused;
}

int main(void) {
    FILE* file = fopen("lines", "w");
    CHECK(file != NULL);
    for (int line = 1; line <= 8; ++line) fprintf(file, "%*d\n", 1 << (2 * line), line);
    CHECK(fclose(file) == 0);

    const pthread_t threads[] = {start_thread(read_lines, 0), start_thread(read_lines, 0), start_thread(flush_all, 0)};
    for (size_t index = 0; index < COUNT(threads); ++index) join_thread(threads[index]);
    puts("done");
}
