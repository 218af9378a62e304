// A program whose stages hold their memory in turn, so that their peaks add up to more than the heap's.
// With INLINED, all of them become part of main, as under link-time optimisation.
//
// Usage: stages [burst | quiet]

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef INLINED
#define STAGE static inline __attribute__((always_inline))
#else
#define STAGE __attribute__((noipa))
#endif

enum { kMiB = 1 << 20 };

/// A wrapper that no list knows.
static inline __attribute__((always_inline)) char* fetch(size_t mebibytes) {
    return malloc(mebibytes * kMiB);
}

STAGE char* make_mesh(void) {
    return fetch(20);  // the line of the mesh
}

STAGE void parse(void) {
    free(fetch(70));
}

STAGE void solve(size_t mebibytes) {
    char* matrix = fetch(mebibytes);      // the line of the matrix
    char* vector = fetch(mebibytes / 3);  // the line of the vector
    free(vector);
    free(matrix);
}

STAGE void output(void) {
    free(fetch(60));
}

__attribute__((noipa)) void take_time_step(void) {
    usleep(1000);
}

int main(int argc, char** argv) {
    const char* mode = argc > 1 ? argv[1] : "";
    char* mesh = make_mesh();
    parse();
    // In a burst, the peak lasts for a microsecond among many like calls.
    const int solves = strcmp(mode, "burst") == 0 ? 20000 : 1;
    for (int i = 0; i < solves; ++i) solve(i == solves * 3 / 4 ? 60 : 3);
    for (int step = 0; step < 20 && strcmp(mode, "quiet") == 0; ++step) take_time_step();
    output();
    usleep(1000);
    output();
    free(mesh);
    return 0;
}
