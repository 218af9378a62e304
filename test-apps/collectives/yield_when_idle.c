// A preload for tests with more ranks than cores. MPICH on UCX spins while it waits, so each of its own collectives
// would take several time slices.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>
#include <stddef.h>

unsigned ucp_worker_progress(void* worker) {
    static unsigned (*_Atomic next)(void*);
    static _Thread_local unsigned idle_calls;
    if (next == NULL) {
        void* library = dlopen("libucp.so.0", RTLD_LAZY);
        next = __extension__(unsigned (*)(void*)) dlsym(library, "ucp_worker_progress");
    }
    const unsigned events = next(worker);
    if (events == 0 && ++idle_calls % 16 == 0) sched_yield();
    return events;
}
