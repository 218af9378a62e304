// Closes every descriptor, as a daemon does, and reuses the numbers. Nobody else may read, write or close them.
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"

enum { kFirst = 3, kEnd = 200 };

int main(void) {
    churn(0, 500);
    closefrom(kFirst);
    const int file = open("own-file", O_RDWR | O_CREAT | O_TRUNC, 0600);
    CHECK(file >= kFirst && write(file, "mine", 4) == 4 && lseek(file, 1, SEEK_SET) == 1);
    for (int number = kFirst; number < kEnd; ++number) CHECK(dup2(file, number) == number);
    struct stat own;
    CHECK(fstat(file, &own) == 0);

    for (size_t round = 0; round < 6; ++round) {
        churn(500 + round * 500, 500);
        check_and_free(marked_block(8 * kMiB, 0), 8 * kMiB, 0);
        usleep(50 * 1000);
    }

    for (int number = kFirst; number < kEnd; ++number) {
        struct stat now;
        CHECK(fstat(number, &now) == 0 && now.st_ino == own.st_ino && now.st_size == 4);
        CHECK(lseek(number, 0, SEEK_CUR) == 1);
    }
    puts("done");
}
