/* Marks a program's iterations and phases for memplace. It needs no library (before glibc 2.34, link with -ldl), and
 * without memplace the calls do nothing. Any thread may call them. */
#ifndef MEMPLACE_MARKS_H
#define MEMPLACE_MARKS_H

#include <dlfcn.h>
#include <string.h>

/* NOLINTBEGIN(modernize-*): this is C */
static inline void memplace_pass_mark(int is_iteration, const char* phase) {
    typedef void (*Mark)(int, const char*);
    static void* found;
    static int has_looked;
    void* address = __atomic_load_n(&found, __ATOMIC_RELAXED);
    Mark mark;
    if (!address && !__atomic_exchange_n(&has_looked, 1, __ATOMIC_RELAXED)) {
        address = dlsym((void*)0 /* RTLD_DEFAULT */, "memplace_mark");
        if (!address) dlerror();
        __atomic_store_n(&found, address, __ATOMIC_RELAXED);
    }
    memcpy(&mark, &address, sizeof mark);
    if (mark) mark(is_iteration, phase);
}

/* An iteration begins, and ends the one before. */
static inline void memplace_iteration(void) {
    memplace_pass_mark(1, 0);
}

/* A phase begins, and lasts until the next phase or iteration does. A null name only ends the current one. */
static inline void memplace_phase(const char* name) {
    memplace_pass_mark(0, name);
}
/* NOLINTEND(modernize-*) */

#endif
