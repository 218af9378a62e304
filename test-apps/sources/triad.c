// Streams through three static arrays, as bandwidth benchmarks do. It has no heap to speak of.
#include <stdio.h>

enum { kLength = 4 << 20, kRounds = 4 };

static double left[kLength], right[kLength], result[kLength];

int main(int argc, char** argv) {
    (void)argv;
    for (int i = 0; i < kLength; ++i) left[i] = right[i] = i % 7 + argc;
    for (int round = 0; round < kRounds; ++round) {
        for (int i = 0; i < kLength; ++i) result[i] += left[i] + round * right[i];
    }
    printf("%.0f\n", result[kLength - argc]);
}
