/* Pushes boxes of particles through staging buffers, and checks the result against working in place.
 *
 *   staged-push [BOXES [PARTICLES_PER_BOX [HELPERS]]]
 *
 * To keep the particles in the slow tier, run it under a policy with place = "pm" for make_box.
 */
#include <memplace/stage.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kPosition, kVelocity, kMass, kArrays };
enum { kSteps = 4 };

typedef struct {
    void* arrays[kArrays];
} Box;

static void check(int status) {
    if (status == MEMPLACE_STAGE_OK) return;
    fprintf(stderr, "%s\n", memplace_stage_error());
    exit(1);
}

static size_t argument(int argc, char** argv, int index, size_t fallback, size_t least) {
    if (index >= argc) return fallback;
    char* end = NULL;
    const unsigned long value = strtoul(argv[index], &end, 10);
    if (end != argv[index] && *end == '\0' && value >= least && value < 1UL << 31) return value;
    fprintf(stderr, "%s: not a count\nusage: staged-push [BOXES [PARTICLES_PER_BOX [HELPERS]]]\n", argv[index]);
    exit(2);
}

static void* allocated(void* memory) {
    if (memory != NULL) return memory;
    perror("staged-push");
    exit(1);
}

__attribute__((noinline)) static Box make_box(size_t number, size_t count) {
    Box box;
    for (int array = 0; array < kArrays; ++array) {
        double* values = box.arrays[array] = allocated(malloc(count * sizeof(double)));
        for (size_t i = 0; i < count; ++i) values[i] = 1 + (double)((number + i) % 97) / 97;
    }
    return box;
}

static void free_box(Box box) {
    for (int array = 0; array < kArrays; ++array) free(box.arrays[array]);
}

/* The field acts on the first quarter of each box, so the other velocities need not be written back. */
static void push(Box box, size_t count) {
    double* position = box.arrays[kPosition];
    double* velocity = box.arrays[kVelocity];
    const double* mass = box.arrays[kMass];
    for (size_t i = 0; i < count; ++i) {
        if (i < count / 4) velocity[i] -= 0.01 * position[i] / mass[i];
        position[i] += 0.01 * velocity[i];
    }
}

static void push_all(memplace_stage* stage, const Box* boxes, size_t box_count, size_t count) {
    for (size_t number = 0; number < box_count; ++number) {
        const memplace_stage_part parts[kArrays] = {
            {boxes[number].arrays[kPosition], count * sizeof(double), MEMPLACE_STAGE_UPDATE},
            {boxes[number].arrays[kVelocity], count * sizeof(double), MEMPLACE_STAGE_UPDATE},
            {boxes[number].arrays[kMass], count * sizeof(double), MEMPLACE_STAGE_READ},
        };
        check(memplace_stage_add(stage, parts, kArrays));
    }
    for (size_t number = 0; number < box_count; ++number) {
        Box copy;
        check(memplace_stage_next(stage, copy.arrays));
        push(copy, count);
    }
    check(memplace_stage_finish(stage));
}

static int equals_work_in_place(Box box, size_t number, size_t count) {
    const Box expected = make_box(number, count);
    for (int step = 0; step < kSteps; ++step) push(expected, count);
    int equal = 1;
    for (int array = 0; array < kArrays; ++array)
        equal &= memcmp(box.arrays[array], expected.arrays[array], count * sizeof(double)) == 0;
    free_box(expected);
    return equal;
}

int main(int argc, char** argv) {
    const size_t box_count = argument(argc, argv, 1, 16, 1);
    const size_t count = argument(argc, argv, 2, 200000, 1);
    const int helpers = (int)argument(argc, argv, 3, 1, 0);

    memplace_stage* stage = NULL;
    check(memplace_stage_create(kArrays * count * sizeof(double), helpers, MEMPLACE_STAGE_LOCAL_NODE, &stage));
    Box* boxes = allocated(calloc(box_count, sizeof(Box)));
    for (size_t number = 0; number < box_count; ++number) boxes[number] = make_box(number, count);
    for (int step = 0; step < kSteps; ++step) push_all(stage, boxes, box_count, count);

    memplace_stage_counts counts;
    check(memplace_stage_get_counts(stage, &counts));
    memplace_stage_destroy(stage);
    int equal = 1;
    for (size_t number = 0; number < box_count; ++number) {
        equal &= equals_work_in_place(boxes[number], number, count);
        free_box(boxes[number]);
    }
    free(boxes);
    printf("instructions: %s\nbytes in: %zu\nbytes out: %zu\nseconds waited: %.3f\nresult: %s\n",
           memplace_stage_instructions(), counts.bytes_in, counts.bytes_out, counts.seconds_waited,
           equal ? "as in place" : "WRONG");
    return equal ? 0 : 1;
}
