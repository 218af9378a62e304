// Usage: regions SCENARIO
// Fills static data or mappings, checks what they hold, and prints where their pages are. "other" is a neighbour of the
// same kind that comes from elsewhere. The scenarios for files read `table.bin`.
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"
#include "test-apps/probes/pages.h"
#include "test-apps/sources/page_report.h"

enum { kSize = 8 << 20, kSmall = 1 << 20, kReadWrite = PROT_READ | PROT_WRITE, kPrivate = MAP_PRIVATE | MAP_ANONYMOUS };

// Their sizes are odd, so that each shares a page with the next.
char below[kSmall + 40];
char table[kSize + 40];
char above[kSmall + 40];
char initialised[2 * kSmall] = {1};
const char constant[2 * kSmall] = {1};

static char* fill(char* memory, size_t size) {
    CHECK(memory != MAP_FAILED);
    return mark(memory, size, 1);
}

static void read_all(const volatile char* memory, size_t size) {
    for (size_t at = 0; at < size; at += 4096) (void)memory[at];
}

__attribute__((noipa)) static char* map_table(void* address, size_t size, int protection, int flags, int file) {
    char* memory = mmap(address, size, protection, flags, file, 0);
    CHECK(memory != MAP_FAILED);
    return memory;
}

__attribute__((noipa)) static char* map_other(void* address, size_t size, int protection, int flags, int file) {
    char* memory = mmap(address, size, protection, flags, file, 0);
    CHECK(memory != MAP_FAILED);
    return memory;
}

static void statics(void) {
    report_pages("below", fill(below, sizeof below), sizeof below);
    report_pages("table", fill(table, sizeof table), sizeof table);
    report_pages("above", fill(above, sizeof above), sizeof above);
    read_all(initialised, sizeof initialised);
    report_pages("initialised", initialised, sizeof initialised);
    read_all(constant, sizeof constant);
    report_pages("constant", constant, sizeof constant);
}

static void late_library(void) {
    for (int round = 0; round < 2; ++round) {
        void* library = open_plugin(getenv("LIBRARY"), RTLD_NOW);
        report_pages(round == 0 ? "table" : "again", dlsym(library, "_ZN6plugin5tableE"), 4 * kMiB);
        CHECK(dlclose(library) == 0);
    }
}

// Three adjacent mappings, which the kernel makes one.
static void private_mappings(void) {
    char* all = map_other(NULL, kSize + 2 * kSmall, kReadWrite, kPrivate, -1);
    CHECK(munmap(all + kSmall, kSize) == 0);
    char* middle = map_table(all + kSmall, kSize, kReadWrite, kPrivate | MAP_FIXED, -1);
    fill(all, kSize + 2 * kSmall);
    report_pages("below", all, kSmall);
    report_pages("table", middle, kSize);
    report_pages("above", middle + kSize, kSmall);
}

static void populated(void) {
    report_pages("table", map_table(NULL, kSize, kReadWrite, kPrivate | MAP_POPULATE, -1), kSize);
}

static void remapped(void) {
    char* memory = fill(map_table(NULL, kSize / 4, kReadWrite, kPrivate, -1), kSize / 4);
    for (size_t size = kSize / 4; size < kSize; size *= 2) {
        memory = mremap(memory, size, 2 * size, MREMAP_MAYMOVE);
        CHECK(memory != MAP_FAILED && is_marked(memory, size, 1));
        fill(memory, 2 * size);
    }
    report_pages("table", memory, kSize);
}

// A hole in a mapping goes to another.
static void holed(void) {
    char* memory = fill(map_table(NULL, kSize + kSmall, kReadWrite, kPrivate, -1), kSize + kSmall);
    CHECK(munmap(memory + kSize / 2, kSmall) == 0);
    report_pages("other", fill(map_other(memory + kSize / 2, kSmall, kReadWrite, kPrivate | MAP_FIXED, -1), kSmall),
                 kSmall);
    report_pages("table", memory, kSize / 2);
    report_pages("again", memory + kSize / 2 + kSmall, kSize / 2);
}

// An arena reserves far more than it uses, and opens it with mprotect in small steps, or by mapping over it.
static void reserved(void) {
    char* arena = map_table(NULL, (size_t)64 << 30, PROT_NONE, kPrivate | MAP_NORESERVE, -1);
    for (size_t at = 0; at < kSize; at += 65536) CHECK(mprotect(arena + at, 65536, kReadWrite) == 0);
    report_pages("table", fill(arena, kSize), kSize);
    report_pages("again", fill(map_other(arena + 1024 * kMiB, kSize, kReadWrite, kPrivate | MAP_FIXED, -1), kSize),
                 kSize);
}

static void stacks_and_code(void) {
    report_pages("stack", fill(map_table(NULL, kSmall, kReadWrite, kPrivate | MAP_STACK, -1), kSmall), kSmall);
    report_pages("code", fill(map_table(NULL, kSmall, kReadWrite | PROT_EXEC, kPrivate, -1), kSmall), kSmall);
    report_pages("table", fill(map_table(NULL, kSmall, kReadWrite, kPrivate, -1), kSmall), kSmall);
}

__attribute__((noipa)) static char* attach_table(int segment) {
    char* memory = shmat(segment, NULL, 0);
    CHECK(shmctl(segment, IPC_RMID, NULL) == 0);
    return memory;
}

static void shared(void) {
    report_pages("table", fill(map_table(NULL, kSize, kReadWrite, MAP_SHARED | MAP_ANONYMOUS, -1), kSize), kSize);
    report_pages("other", fill(map_other(NULL, kSmall, kReadWrite, MAP_SHARED | MAP_ANONYMOUS, -1), kSmall), kSmall);

    // Half of this one exists before it is mapped.
    char name[] = "/dev/shm/regions-XXXXXX";
    const int file = mkstemp(name);
    CHECK(file >= 0 && unlink(name) == 0 && ftruncate(file, kSize) == 0);
    CHECK(write(file, fill(malloc(kSize / 2), kSize / 2), kSize / 2) == kSize / 2);
    char* posix = map_table(NULL, kSize, kReadWrite, MAP_SHARED, file);
    CHECK(is_marked(posix, kSize / 2, 1));
    report_pages("posix", fill(posix, kSize), kSize);

    char* segment = attach_table(shmget(IPC_PRIVATE, kSize, 0600));
    report_pages("segment", fill(segment, kSize), kSize);
    CHECK(shmdt(segment) == 0);
}

static void map_file(const char* name, const char* path, int flags) {
    const int file = open(path, O_RDONLY);
    struct stat status;
    CHECK(fstat(file, &status) == 0);
    const char* memory = map_table(NULL, (size_t)status.st_size, PROT_READ, flags, file);
    read_all(memory, (size_t)status.st_size);
    report_pages(name, memory, (size_t)status.st_size);
    CHECK(munmap((void*)memory, (size_t)status.st_size) == 0 && close(file) == 0);
}

static void files(void) {
    map_file("table", "table.bin", MAP_SHARED);
    map_file("other", "other.bin", MAP_SHARED);
}

static void file_read_ahead(void) {
    map_file("table", "table.bin", MAP_PRIVATE | MAP_POPULATE);
}

// The page cache loses the file, and gets it back on this thread's node. Waits until its last page is elsewhere.
static void file_evicted(void) {
    const int file = open("table.bin", O_RDONLY);
    char* memory = map_table(NULL, kSize, PROT_READ, MAP_SHARED, file);
    CHECK(madvise(memory, kSize, MADV_DONTNEED) == 0 && posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED) == 0);
    read_all(memory, kSize);
    char nodes[kSize / 4096 + 1] = "0";
    for (int patience = 600; strchr(nodes, '0') != NULL && patience > 0; --patience) {
        usleep(100 * 1000);
        write_nodes(nodes, memory, kSize);
    }
    report_pages("table", memory, kSize);
}

// Waits for huge pages in memory that it fills, and leaves other memory sparse.
static void dense_and_sparse(void) {
    char* sparse = map_table(NULL, 8 * (size_t)kSize, kReadWrite, kPrivate, -1);
    for (size_t at = 0; at < 8 * (size_t)kSize; at += 2 * kMiB) sparse[at] = 1;
    map_other(NULL, kSmall, PROT_NONE, kPrivate, -1);
    char* dense[] = {fill(table, kSize), fill(map_table(NULL, kSize, kReadWrite, kPrivate, -1), kSize)};
    for (size_t index = 0; index < COUNT(dense); ++index) {
        for (int patience = 600; mapping_kib("AnonHugePages:", dense[index], kSize) < 6144 && patience > 0; --patience)
            usleep(100 * 1000);
        CHECK(is_marked(dense[index], kSize, 1));
    }
    report_pages("table", dense[0], kSize);
    report_pages("again", dense[1], kSize);
    report_pages("sparse", sparse, 8 * (size_t)kSize);
}

// The heap's block comes last, and its rule first.
static void crowded_out(void) {
    fill(below, sizeof below);
    fill(table, sizeof table);
    fill(above, sizeof above);
    report_pages("block", fill(malloc(kSize / 2), kSize / 2), kSize / 2);
    CHECK(is_marked(table, sizeof table, 1));
    report_pages("below", below, sizeof below);
    report_pages("table", table, sizeof table);
    report_pages("above", above, sizeof above);
}

int main(int argc, char** argv) {
    static const Scenario scenarios[] = {
        {"statics", statics},
        {"late-library", late_library},
        {"private", private_mappings},
        {"populated", populated},
        {"remapped", remapped},
        {"holed", holed},
        {"reserved", reserved},
        {"stacks-and-code", stacks_and_code},
        {"shared", shared},
        {"files", files},
        {"read-ahead", file_read_ahead},
        {"evicted", file_evicted},
        {"dense", dense_and_sparse},
        {"crowded-out", crowded_out},
    };
    return run_scenario(argc, argv, scenarios, COUNT(scenarios));
}
