// Does with its own mappings what a memory policy, a lock or our records could upset.
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"

enum { kReadWrite = PROT_READ | PROT_WRITE, kPrivate = MAP_PRIVATE | MAP_ANONYMOUS, kKeepsOldRange = 4 };

static char* map(void* address, size_t size, int protection, int flags) {
    char* memory = mmap(address, size, protection, kPrivate | flags, -1, 0);
    CHECK(memory != MAP_FAILED);
    return memory;
}

// A mapping with `room` after it, and then another mapping.
static char* hemmed_in(size_t size, size_t room) {
    char* memory = map(NULL, size + room + kMiB, PROT_READ, 0);
    CHECK(munmap(memory, size + room) == 0);
    return mark(map(memory, size, kReadWrite, MAP_FIXED), size, 1);
}

static void remaps(void) {
    const size_t size = 12 * kMiB;
    char* memory = hemmed_in(size, 0);
    CHECK(mremap(memory, size, 2 * size, 0) == MAP_FAILED && errno == ENOMEM && is_marked(memory, size, 1));
    errno = EDOM;
    memory = mremap(memory, size, 2 * size, MREMAP_MAYMOVE);
    CHECK(memory != MAP_FAILED && errno == EDOM && is_marked(memory, size, 1) && memory[2 * size - 1] == 0);

    CHECK(mremap(memory, 2 * size, size, 0) == memory && mremap(memory, size, size + kMiB, 0) == memory);
    CHECK(is_marked(memory, size, 1) && memory[size] == 0);

    char* target = map(NULL, size, PROT_NONE, 0);
    CHECK(mremap(memory, size + kMiB, size, MREMAP_MAYMOVE | MREMAP_FIXED, target) == target);
    CHECK(is_marked(target, size, 1) && msync(memory + size, kMiB, MS_ASYNC) != 0 &&
          msync(memory, kMiB, MS_ASYNC) != 0);

    memory = mremap(target, size, size, MREMAP_MAYMOVE | kKeepsOldRange, NULL);
    CHECK(memory == MAP_FAILED ? errno == EINVAL : is_marked(memory, size, 1) && target[size - 1] == 0);

    // What the program has split itself cannot be remapped.
    memory = hemmed_in(size, 0);
    CHECK(mprotect(memory, kMiB, PROT_READ) == 0);
    CHECK(mremap(memory, size, 2 * size, MREMAP_MAYMOVE) == MAP_FAILED && errno == EFAULT &&
          is_marked(memory, size, 1));
}

static void mistakes(void) {
    char* memory = mark(map(NULL, kMiB, kReadWrite, 0), kMiB, 1);
    CHECK(munmap(memory + 1, kMiB) != 0 && errno == EINVAL && munmap(memory, 0) != 0 &&
          munmap(memory, (size_t)-1) != 0);
    CHECK(mmap(memory, kMiB, kReadWrite, MAP_PRIVATE | MAP_FIXED, -1, 0) == MAP_FAILED && errno == EBADF);
    CHECK(mremap(memory, kMiB, 0, MREMAP_MAYMOVE) == MAP_FAILED && mremap(memory, kMiB, (size_t)-1, 0) == MAP_FAILED);
    CHECK(is_marked(memory, kMiB, 1));
    errno = EDOM;
    CHECK(munmap(map(NULL, kMiB, kReadWrite, 0), kMiB) == 0 && errno == EDOM);
}

static void discards(void) {
    char* memory = mark(map(NULL, kMiB, kReadWrite, 0), kMiB, 1);
    CHECK(madvise(memory, kMiB / 2, MADV_DONTNEED) == 0 && memory[0] == 0);
}

// Without us the kernel merges them all. Each second one has a size that a rule may take.
static void many(void) {
    const size_t page = (size_t)getpagesize();
    for (int pair = 0; pair < 40000; ++pair) {
        map(NULL, page, kReadWrite, 0);
        map(NULL, 2 * page, kReadWrite, 0);
    }
    join_thread(start_thread((void* (*)(void*))(Function)discards, 0));
}

static void map_in_handler(int signal) {
    (void)signal;
    CHECK(munmap(map(NULL, 65536, kReadWrite, 0), 65536) == 0);
}

static void* cut_up_mappings(void* number) {
    const size_t part = 65536, seed = (size_t)number;
    for (int round = 0; round < 300; ++round) {
        char* memory = map(NULL, 4 * part, PROT_NONE, 0);
        CHECK(mprotect(memory, 4 * part, kReadWrite) == 0 && munmap(memory + part, part) == 0);
        char* moved = mremap(mark(memory + 2 * part, 2 * part, seed), 2 * part, 5 * part, MREMAP_MAYMOVE);
        CHECK(moved != MAP_FAILED && is_marked(moved, 2 * part, seed));
        CHECK(munmap(moved, 5 * part) == 0 && munmap(memory, part) == 0);
    }
    return NULL;
}

static void races(void) {
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = map_in_handler, .sa_flags = SA_RESTART}, NULL) == 0);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL) == 0);
    const pthread_t threads[] = {start_thread(cut_up_mappings, 1), start_thread(cut_up_mappings, 2)};
    cut_up_mappings(NULL);
    for (size_t index = 0; index < COUNT(threads); ++index) join_thread(threads[index]);
    char* inherited = mark(map(NULL, kMiB, kReadWrite, 0), kMiB, 1);
    if (fork() == 0) _exit(is_marked(inherited, kMiB, 1) && munmap(inherited, kMiB) == 0 ? 0 : 1);
    int status = 1;
    CHECK(wait(&status) > 0 && status == 0 && is_marked(inherited, kMiB, 1));
}

// MPI libraries patch the code that dlsym gives them, which must be what libc's own malloc calls.
static void look_ups(void) {
    static const char* const names[] = {"mmap",  "mmap64", "munmap", "mremap", "madvise",
                                        "shmat", "shmdt",  "brk",    "sbrk"};
    void* libc = dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD);
    for (size_t index = 0; index < COUNT(names); ++index) {
        Dl_info found, of_libc;
        CHECK(dladdr(dlsym(RTLD_DEFAULT, names[index]), &found) && dladdr(dlsym(libc, "getpid"), &of_libc));
        CHECK(found.dli_fbase == of_libc.dli_fbase && dlsym(RTLD_NEXT, names[index]) == dlsym(libc, names[index]));
    }
    discards();
}

int main(int argc, char** argv) {
    static const Scenario scenarios[] = {{"remaps", remaps}, {"mistakes", mistakes}, {"discards", discards},
                                         {"many", many},     {"races", races},       {"look-ups", look_ups}};
    return run_scenario(argc, argv, scenarios, COUNT(scenarios));
}
