// Usage: scaled STACKS DEPTH
// Allocates one block from each of so many distinct stacks, up to 65,536, all below DEPTH other frames.
#include <stdlib.h>

#include "test-apps/hazards/common.h"

static volatile int last_turn;

// Each turn has a call of its own, so the return addresses spell out the path.
__attribute__((noipa)) void allocate_by_path(unsigned path, int levels) {
    if (levels == 0) {
        check_and_free(marked_block(64 << 10, path), 64 << 10, path);
        return;
    }
#define TURN(turn)                              \
    if (path % 4 == (turn)) {                   \
        allocate_by_path(path / 4, levels - 1); \
        last_turn = (turn);                     \
    }
    TURN(0) TURN(1) TURN(2) TURN(3)
}

__attribute__((noipa)) void descend(long depth, long stacks) {
    if (depth > 0) descend(depth - 1, stacks);
    for (unsigned path = 0; depth == 0 && path < stacks; ++path) allocate_by_path(path, 8);
}

int main(int argc, char** argv) {
    CHECK(argc == 3);
    descend(atol(argv[2]), atol(argv[1]));
}
