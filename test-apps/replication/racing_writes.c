// racing_writes SEED WRITES: writers change tables at random moments, while readers check that no change that has been
// announced is ever missed. Children are forked and other tables come and go meanwhile. It ends after that many writes
// to tables that were mapped from files.

#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"
#include "test-apps/replication/tables.h"

enum { kTables = 24, kTableSize = 2 << 20, kWords = kTableSize / 8, kWriters = 2, kReaders = 2 };

static uint64_t seed;
static uint64_t* tables[kTables];
// Version v of a table has the value v in the word word_of(v).
static _Atomic uint64_t announced[kTables];
static atomic_long writes_left;

static size_t word_of(uint64_t version) {
    return (size_t)version * 40503 % kWords;
}

static void check_table(size_t table) {
    const uint64_t version = announced[table];
    CHECK(read_word(tables[table], word_of(version)) == version);
    CHECK(read_word(tables[table], word_of(version + 1000)) == table_word(table, word_of(version + 1000)));
}

static void* read_tables(void* number) {
    for (uint64_t turn = 0; writes_left > 0; ++turn) {
        check_table(table_word(seed + (size_t)number, turn) % kTables);
        if (turn % 200000 == 0) sleep_milliseconds(2);
    }
    return NULL;
}

static void write_next(size_t table, bool through_kernel, const int pipe_ends[2]) {
    const uint64_t version = announced[table] + 1;
    uint64_t* word = &tables[table][word_of(version)];
    if (through_kernel) {
        CHECK(write(pipe_ends[1], &version, 8) == 8 && read(pipe_ends[0], word, 8) == 8);
    } else {
        *(volatile uint64_t*)word = version;
    }
    announced[table] = version;
    check_table(table);
}

// Each write comes at a random time, or at once when the table's first mapping appears, while others are being made.
static void* write_tables(void* number) {
    int pipe_ends[2];
    CHECK(pipe(pipe_ends) == 0);
    double due[kTables] = {0};
    for (uint64_t turn = 0; writes_left > 0; ++turn) {
        const size_t table = turn * kWriters % kTables + (size_t)number;
        const uint64_t random = table_word(seed + 10 + (size_t)number, turn);
        if (table < kWriters) sleep_milliseconds(1);
        const bool is_eager = table % 3 == 0 && is_file_backed(tables[table]);
        if (seconds_now() < due[table] && !is_eager) continue;
        if (is_file_backed(tables[table])) --writes_left;
        write_next(table, random % 4 == 0, pipe_ends);
        due[table] = seconds_now() + (double)(random >> 8 & 1023) * 0.003;
    }
    return NULL;
}

static void fork_a_writer(void) {
    const pid_t child = fork();
    if (child == 0) {
        for (size_t table = 0; table < kTables; table += 5) {
            check_table(table);
            tables[table][word_of(announced[table])] = 0;
            CHECK(read_word(tables[table], word_of(announced[table])) == 0);
        }
        _exit(0);
    }
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

int main(int count, char** arguments) {
    CHECK(count == 3);
    seed = strtoull(arguments[1], NULL, 10) * 100;
    writes_left = strtol(arguments[2], NULL, 10);
    for (size_t table = 0; table < kTables; ++table) {
        tables[table] = load_table(kTableSize, table);
        tables[table][word_of(0)] = 0;
    }
    pthread_t threads[kWriters + kReaders];
    for (size_t i = 0; i < COUNT(threads); ++i) threads[i] = start_thread(i < kWriters ? write_tables : read_tables, i);

    struct {
        uint64_t* words;
        size_t size;
    } passing[8] = {0};
    for (uint64_t turn = 0; writes_left > 0; ++turn) {
        const uint64_t random = table_word(seed + 20, turn);
        const size_t slot = random % COUNT(passing);
        for (size_t i = 0; i < passing[slot].size / 8; i += 509)
            CHECK(read_word(passing[slot].words, i) == table_word(slot, i));
        free(passing[slot].words);
        passing[slot].size = 4096 + (random >> 8) % (5 * kMiB);
        passing[slot].words = load_table(passing[slot].size, slot);
        if (turn % 4 == 0) fork_a_writer();
        sleep_milliseconds((long)(random >> 40) % 150);
    }
    for (size_t i = 0; i < COUNT(threads); ++i) join_thread(threads[i]);
    puts("no write was missed");
}
