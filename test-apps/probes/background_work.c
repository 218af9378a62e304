// Waits for what an allocator does in the background, by the kernel's account, and then does what its thread might
// upset. Each scenario prints "done" if all was as it should be.
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"
#include "test-apps/probes/pages.h"

static const size_t kLarge = 128 << 20;

static size_t resident(void) {
    return (size_t)status_kib("RssAnon:") * 1024;
}

static size_t on_huge_pages(void) {
    return (size_t)mapping_kib("AnonHugePages:", NULL, SIZE_MAX) * 1024;
}

#define EVENTUALLY(condition) \
    for (int patience = 600; !(condition); usleep(100 * 1000)) CHECK(--patience > 0)

static char* collapsed_array(void) {
    char* array = aligned_alloc((size_t)getpagesize(), kLarge);
    const size_t before = on_huge_pages();
    memset(array, 1, kLarge);
    EVENTUALLY(on_huge_pages() >= before + kLarge / 10 * 9);
    return array;
}

/// Until the allocator keeps them, which on a busy machine may take some more rounds.
static void recycle_temporaries(void) {
    for (int round = 0; round < 3 || resident() < kLarge / 2; ++round) {
        CHECK(round < 100);
        void* blocks[9];
        for (size_t index = 0; index < COUNT(blocks); ++index) {
            const size_t size = index == 0 ? kLarge / 2 : kLarge / 16;
            blocks[index] = memset(malloc(size), 1, size);
        }
        for (size_t index = 0; index < COUNT(blocks); ++index) free(blocks[index]);
    }
}

/// For two nodes.
static void interleaved(void) {
    static char nodes[1 << 16];
    const char* end = write_nodes(nodes, collapsed_array(), kLarge);
    long balance = 0;
    for (const char* node = nodes; node < end; ++node) balance += *node == '0' ? 1 : -1;
    CHECK(labs(balance) < (end - nodes) / 16);
}

/// The second array shows that the first has been looked at since.
static void discarded(void) {
    char* array = collapsed_array();
    const size_t page = (size_t)getpagesize();
    for (size_t at = 0; at < kLarge; at += 64 * page) CHECK(madvise(array + at + page, 63 * page, MADV_DONTNEED) == 0);
    collapsed_array();
    CHECK(resident() < kLarge + kLarge / 8);
}

static void advised_against(void) {
    char* array = aligned_alloc((size_t)getpagesize(), kLarge);
    CHECK(madvise(array, kLarge, MADV_NOHUGEPAGE) == 0);
    memset(array, 1, kLarge);
    collapsed_array();
    CHECK(on_huge_pages() <= kLarge + 4 * kMiB);
}

/// Collapsing what a child still shares would make a second copy.
static void shared_with_child(void) {
    char* array = memset(malloc(kLarge), 1, kLarge);
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        pause();
    }
    const size_t before = on_huge_pages();
    usleep(200 * 1000);
    collapsed_array();
    usleep(500 * 1000);
    CHECK(array[0] == 1 && on_huge_pages() <= before + kLarge + 4 * kMiB);
}

static void trimmed(void) {
    recycle_temporaries();
    CHECK(malloc_trim(0) == 1 && resident() < 8 * kMiB);
}

static void asleep(void) {
    recycle_temporaries();
    EVENTUALLY(resident() < 16 * kMiB);
}

static void* free_small_blocks(void* unused) {
    void* blocks[512];
    for (size_t index = 0; index < COUNT(blocks); ++index) blocks[index] = marked_block(2000 + index * 50, index);
    for (size_t index = 0; index < COUNT(blocks); ++index) free(blocks[index]);
    return unused;
}

static void ended_threads(void) {
    pthread_t threads[16];
    for (size_t index = 0; index < COUNT(threads); ++index) threads[index] = start_thread(free_small_blocks, 0);
    for (size_t index = 0; index < COUNT(threads); ++index) join_thread(threads[index]);
    EVENTUALLY((malloc_trim(0), resident() < 8 * kMiB));
}

/// As an RDMA library does that has no hooks.
static void told_to_keep(void) {
    CHECK(mallopt(M_MMAP_MAX, 0) == 1 && mallopt(M_TRIM_THRESHOLD, -1) == 1);
    free(collapsed_array());
    sleep(2);
    CHECK(resident() >= kLarge);
}

static void one_thread_again(void) {
    collapsed_array();
    const pid_t child = fork();
    if (child == 0) _exit(0);
    CHECK(status_kib("Threads:") == 1 && waitpid(child, NULL, 0) == child);
    usleep(200 * 1000);
    collapsed_array();
    CHECK(setgid(getgid()) == 0 && status_kib("Threads:") == 1);
    usleep(200 * 1000);
    collapsed_array();
    CHECK(unshare(CLONE_THREAD) == 0);  // which needs no privilege, and fails with a second thread
}

static void own_descriptors(void) {
    const int locked = open("lock", O_CREAT | O_RDWR, 0600);
    CHECK(flock(locked, LOCK_EX) == 0);
    collapsed_array();
    close(locked);
    CHECK(open("lock", O_RDWR) == locked && flock(locked, LOCK_EX | LOCK_NB) == 0);
}

static void sandboxed(void) {
    collapsed_array();
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT(code), code}) == 0);
    usleep(200 * 1000);
    for (int round = 0; round < 4; ++round) free(memset(malloc(kLarge), 1, kLarge));
    CHECK(status_kib("Threads:") == 1 && resident() < kLarge + 16 * kMiB);
}

static void* _Atomic for_the_handler;

static void free_in_handler(int signal) {
    (void)signal;
    free(atomic_exchange(&for_the_handler, NULL));  // NOLINT(bugprone-signal-handler): programs do this
}

/// No two live blocks may be the same, wherever the handler interrupts malloc or free.
static void freed_in_handler(void) {
    signal(SIGALRM, free_in_handler);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 50}, {0, 50}}, NULL);
    size_t* blocks[64] = {0};
    for (size_t step = 0; step < 10 * 1000 * 1000; ++step) {
        size_t** slot = &blocks[step % COUNT(blocks)];
        CHECK(*slot == NULL || **slot == step - COUNT(blocks));
        free(*slot);
        *slot = malloc(40);
        **slot = step;
        if (for_the_handler == NULL) for_the_handler = memset(malloc(40), 255, 40);
    }
    signal(SIGALRM, SIG_IGN);
}

int main(int argc, char** argv) {
    const Scenario scenarios[] = {{"interleaved", interleaved},
                                  {"discarded", discarded},
                                  {"advised-against", advised_against},
                                  {"shared-with-child", shared_with_child},
                                  {"trimmed", trimmed},
                                  {"asleep", asleep},
                                  {"ended-threads", ended_threads},
                                  {"told-to-keep", told_to_keep},
                                  {"one-thread-again", one_thread_again},
                                  {"own-descriptors", own_descriptors},
                                  {"sandboxed", sandboxed},
                                  {"freed-in-handler", freed_in_handler}};
    return run_scenario(argc, argv, scenarios, COUNT(scenarios));
}
