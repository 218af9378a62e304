// For a daemon thread, which calls it without the GIL and is still in it while the interpreter is finalised.
#include <stdlib.h>

void churn_for_ever(void) {
    for (;;) free(malloc(64 << 10));
}
