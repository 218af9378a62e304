// Each rank fills its part of a shared window, and prints where its pages are. It also starts the hooks with which its
// MPI library's registration cache hears of released memory, and checks that they do.
#include <dlfcn.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/shm.h>

#include "test-apps/hazards/common.h"
#include "test-apps/sources/page_report.h"

enum { kSize = 4 << 20 };

static char* volatile registered;

static void on_release(void* address, size_t size) {
    if ((uintptr_t)registered - (uintptr_t)address < size) registered = NULL;
}

static void on_ucx_event(int type, void** event) {
    (void)type;
    on_release(event[0], (size_t)event[1]);
}

static void start_hooks(void) {
    void* framework = dlsym(RTLD_DEFAULT, "opal_memory_base_framework");
    if (framework != NULL) {
        ((int (*)(void*, int))plugin_function(RTLD_DEFAULT, "mca_base_framework_open"))(framework, 0);
        const Function listen = plugin_function(RTLD_DEFAULT, "opal_mem_hooks_register_release");
        CHECK(((int (*)(Function, void*))listen)((Function)on_release, NULL) == 0);
    } else {
        enum { kUnmapped = 1 << 17 };
        const Function listen = plugin_function(open_plugin("libucm.so.0", RTLD_NOW), "ucm_set_event_handler");
        CHECK(((int (*)(int, int, Function, void*))listen)(kUnmapped, 0, (Function)on_ucx_event, NULL) == 0);
    }
}

static char* register_mapping(void) {
    return registered = mark(mmap(NULL, kSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), kSize, 1);
}

static void check_hooks(void) {
    CHECK(munmap(register_mapping(), kSize) == 0 && registered == NULL);
    CHECK(madvise(register_mapping(), kSize, MADV_DONTNEED) == 0 && registered == NULL);
    CHECK(mremap(register_mapping(), kSize, 64 * (size_t)kSize, MREMAP_MAYMOVE) != MAP_FAILED && registered == NULL);
    const int segment = shmget(IPC_PRIVATE, kSize, 0600);
    registered = shmat(segment, NULL, 0);
    CHECK(shmctl(segment, IPC_RMID, NULL) == 0 && shmdt(registered) == 0 && registered == NULL);
}

__attribute__((noipa)) static char* make_window(MPI_Win* window) {
    char* part = NULL;
    CHECK(MPI_Win_allocate_shared(kSize, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &part, window) == MPI_SUCCESS);
    return part;
}

int main(int argc, char** argv) {
    int rank = 0, ranks = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    start_hooks();
    check_hooks();

    MPI_Win window;
    char* part = mark(make_window(&window), kSize, 1);
    char name[32];
    snprintf(name, sizeof name, "rank%d", rank);
    for (int turn = 0; turn < ranks; ++turn) {
        if (turn == rank) report_pages(name, part, kSize);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Win_free(&window);
    MPI_Finalize();
}
