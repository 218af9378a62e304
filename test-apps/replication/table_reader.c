// Reads one table in some way, round after round, and checks every sum.
//
// Usage: table_reader SOURCE WAY MIB [ROUNDS]     Without ROUNDS it goes on until its input ends.
//
//   SOURCE   heap, static, mmap, or file, which is ./table.bin and is made if it is missing
//   WAY      lookups   at random
//            announced the same, after printing the address of the function that reads
//            written   the same, while one word keeps being written
//            mixed     the same, but every other call reads a small buffer instead
//            hashed    like mixed, with some tens of instructions for each lookup
//            rows      sums rows in order, and between them a small buffer with the same function
//            copied    fetches rows with libc's memcpy

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"
#include "test-apps/replication/tables.h"

enum { kLookupsInCall = 2000, kCallsInRound = 100, kRowWords = 1024, kMostStatic = 1 << 30 };

uint64_t static_table[kMostStatic / 8];
static size_t words;

static uint64_t word_at(size_t index) {
    return index * 0x9e3779b97f4a7c15;
}

static uint64_t* fill(uint64_t* table, size_t count) {
    CHECK(table != NULL && table != MAP_FAILED);
    for (size_t i = 0; i < count; ++i) table[i] = word_at(i);
    return table;
}

static uint64_t* map_file(void) {
    if (access("table.bin", F_OK) != 0) {
        FILE* file = fopen("table.bin", "w");
        for (size_t i = 0; i < words; ++i) CHECK(fwrite_unlocked(&(uint64_t){word_at(i)}, 8, 1, file) == 1);
        CHECK(fclose(file) == 0);
    }
    return mmap(NULL, words * 8, PROT_READ, MAP_SHARED, open("table.bin", O_RDONLY), 0);
}

__attribute__((noinline)) uint64_t* make_table(const char* source) {
    if (strcmp(source, "heap") == 0) return fill(malloc(words * 8), words);
    if (strcmp(source, "file") == 0) return map_file();
    if (strcmp(source, "mmap") == 0)
        return fill(mmap(NULL, words * 8, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), words);
    CHECK(strcmp(source, "static") == 0 && words <= COUNT(static_table));
    return fill(static_table, words);
}

// `count` is a power of two.
__attribute__((always_inline)) static inline void look_up_after(int rounds_of_hashing, const uint64_t* table,
                                                                size_t count, uint64_t key) {
    uint64_t sum = 0;
    size_t indices = 0;
    for (int i = 0; i < kLookupsInCall; ++i) {
        uint64_t hash = key = key * 6364136223846793005 + 1;
#pragma GCC unroll 8
        for (int round = 0; round < rounds_of_hashing; ++round) hash = (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9;
        const size_t index = hash >> 24 & (count - 1);
        sum += table[index];
        indices += index;
    }
    CHECK(sum == word_at(indices));
}

__attribute__((noinline)) void look_up(const uint64_t* table, size_t count, uint64_t key) {
    look_up_after(0, table, count, key);
}

__attribute__((noinline)) void hash_and_look_up(const uint64_t* table, size_t count, uint64_t key) {
    look_up_after(8, table, count, key);
}

static void read_row(const uint64_t* row, size_t first) {
    CHECK(sum_words(row, kRowWords) == word_at(first * kRowWords + kRowWords * (kRowWords - 1) / 2));
}

static void call(const char* way, uint64_t* table, uint64_t* buffer, size_t number) {
    const bool copies = strcmp(way, "copied") == 0;
    if (copies || strcmp(way, "rows") == 0) {
        for (size_t row = 8 * number; row < 8 * number + 8; ++row) {
            static uint64_t fetched[kRowWords];
            const size_t first = row * kRowWords % words;
            for (size_t done = 0; copies && done < kRowWords; done += 32)
                memcpy(fetched + done, table + first + done, 256);
            read_row(copies ? fetched : table + first, first);
            if (!copies) read_row(buffer, 0);
        }
        return;
    }
    if (strcmp(way, "hashed") == 0) {
        hash_and_look_up(table, words, number);
        hash_and_look_up(buffer, kRowWords, number);
        return;
    }
    look_up(table, words, number);
    if (strcmp(way, "mixed") == 0) look_up(buffer, kRowWords, number);
    if (strcmp(way, "written") == 0) *(volatile uint64_t*)&table[words / 2] = word_at(words / 2);
}

int main(int count, char** arguments) {
    CHECK(count >= 4);
    words = strtoul(arguments[3], NULL, 10) * kMiB / 8;
    const size_t rounds = count > 4 ? strtoul(arguments[4], NULL, 10) : SIZE_MAX;
    uint64_t* table = make_table(arguments[1]);
    uint64_t* buffer = fill(malloc(kRowWords * sizeof *buffer), kRowWords);
    if (strcmp(arguments[2], "announced") == 0) CHECK(printf("%zu\n", (size_t)look_up) > 0 && fflush(stdout) == 0);
    size_t calls = 0;
    for (size_t round = 0; round < rounds && (count > 4 || poll(&(struct pollfd){0, POLLIN}, 1, 0) == 0); ++round) {
        for (int i = 0; i < kCallsInRound; ++i) call(arguments[2], table, buffer, calls++);
    }
    // A child's writes stay its own, also to the word that keeps being written.
    if (strcmp(arguments[2], "written") == 0) {
        const pid_t child = fork();
        if (child == 0) {
            *(volatile uint64_t*)&table[words / 2] = 0;
            _exit(0);
        }
        CHECK(waitpid(child, NULL, 0) == child && read_word(table, words / 2) == word_at(words / 2));
    }
    free(buffer);
    puts("all sums agree");
}
