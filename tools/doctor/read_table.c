// The program on which `memplace doctor` tries the preload. It fills a table, and reads it until its input ends. So it
// cannot outlive the doctor.
//
// Usage: read-table SEED [hold]
//
// The ranks of one job have the same seed, and so the same table. With `hold` it does not read, and uses no CPU.

#include <poll.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

enum { kTableWords = 1 << 20 };

__attribute__((noinline)) static uint64_t look_up(const uint64_t* table, uint64_t key) {
    for (int i = 0; i < 100000; ++i) key = key * 6364136223846793005U + table[(key >> 33) % kTableWords];
    return key;
}

int main(int argc, char** argv) {
    if (argc < 2) return 1;
    const uint64_t seed = strtoull(argv[1], NULL, 10);
    uint64_t* table = malloc(kTableWords * sizeof *table);
    if (table == NULL) return 1;
    for (uint64_t i = 0; i < kTableWords; ++i) table[i] = seed + i;
    volatile uint64_t key = 1;
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    while (poll(&input, 1, argc > 2 ? -1 : 0) <= 0) key = look_up(table, key);
    free(table);
    return 0;
}
