// Functions for Python to call through ctypes.
#include <stdlib.h>

void keep_table(void) {
    static void* volatile table;
    table = malloc(5000000);
    free(table);
}

// For a daemon thread, which is still in it while the interpreter is finalised.
void churn_for_ever(void) {
    for (;;) free(malloc(64 << 10));
}
