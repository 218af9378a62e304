// Marks its iterations and phases for the profiler. It builds and runs without memplace too.
#include <memplace/marks.h>
#include <stdio.h>
#include <stdlib.h>

enum { kCells = 1 << 18, kSteps = 40 };

static void diffuse(double* heat) {
    double* next = calloc(kCells, sizeof *next);
    if (next == NULL) exit(EXIT_FAILURE);
    for (int cell = 1; cell < kCells - 1; ++cell) next[cell] = (heat[cell - 1] + 2 * heat[cell] + heat[cell + 1]) / 4;
    for (int cell = 0; cell < kCells; ++cell) heat[cell] = next[cell];
    free(next);
}

static double total_of(const double* heat) {
    double total = 0;
    for (int cell = 0; cell < kCells; ++cell) total += heat[cell];
    return total;
}

int main(void) {
    double* heat = calloc(kCells, sizeof *heat);
    if (heat == NULL) return EXIT_FAILURE;
    heat[kCells / 2] = 1;
    for (int step = 0; step < kSteps; ++step) {
        memplace_iteration();
        memplace_phase("diffuse");
        diffuse(heat);
        memplace_phase("check");
        const double total = total_of(heat);
        memplace_phase(NULL);
        printf("step %d: %.6f\n", step, total);
    }
    free(heat);
    return EXIT_SUCCESS;
}
