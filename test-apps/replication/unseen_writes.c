// unseen_writes now|sealed WAY [PLUGIN]: loads a table anew from a file, at once or when it is mapped from a copy, in a
// way that takes neither a fault nor a call of libc's. A plugin is loaded only then.

#include <dlfcn.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"
#include "test-apps/replication/tables.h"

enum { kTableSize = 4 << 20, kWords = kTableSize / 8, kNewSize = 32 << 10, kNewWords = kNewSize / 8 };

static uint64_t news[kNewWords];
static sem_t stored;

static void store(union sigval target) {
    memcpy(target.sival_ptr, news, kNewSize);
    sem_post(&stored);
}

static void store_in_timer_thread(void* target) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_value.sival_ptr = target};
    event.sigev_notify_function = store;
    timer_t timer = NULL;
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1000}, NULL) == 0);
    while (sem_wait(&stored) != 0) {
    }
}

static void store_with_faults_blocked(void* target) {
    const uint64_t mask = 1U << (SIGSEGV - 1);
    CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &mask, NULL, sizeof mask) == 0);
    store((union sigval){.sival_ptr = target});
}

// With PROT_EXEC among the `rights`, the code is written where it can run already.
static void read_by_generated_code(void* target, int rights) {
#ifdef __x86_64__
    static const unsigned char kRead[] = {0x31, 0xc0, 0x0f, 0x05, 0xc3};  // xor %eax, %eax; syscall; ret
#else
    static const uint32_t kRead[] = {0xd28007e8, 0xd4000001, 0xd65f03c0};  // mov x8, 63; svc 0; ret
#endif
    int ends[2];
    CHECK(pipe(ends) == 0 && write(ends[1], news, kNewSize) == kNewSize);
    char* page = mmap(NULL, sizeof kRead, rights, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    long (*generated)(int, void*, size_t) = NULL;
    *(void**)&generated = memcpy(page, kRead, sizeof kRead);
    __builtin___clear_cache(page, page + sizeof kRead);
    CHECK((rights & PROT_EXEC) != 0 || mprotect(page, sizeof kRead, PROT_READ | PROT_EXEC) == 0);
    CHECK(generated(ends[0], target, kNewSize) == kNewSize);
}

// The child has no other way to write than a process that was started apart would have.
static void store_from_other_process(void* target) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);  // which fails where Yama does not ask for it
    const pid_t child = fork();
    const struct iovec from = {news, kNewSize};
    const struct iovec to = {target, kNewSize};
    if (child == 0) _exit(syscall(SYS_process_vm_writev, getppid(), &from, 1, &to, 1, 0) != kNewSize);
    int status = 0;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void read_by_plugin(const char* way, const char* path, void* target) {
    const int file = fileno(tmpfile());
    CHECK(write(file, news, kNewSize) == kNewSize);
    void* plugin = strcmp(way, "dlmopen") == 0
                       ? dlmopen(LM_ID_NEWLM, path, RTLD_NOW)
                       : open_plugin(path, RTLD_NOW | (strcmp(way, "deepbind") == 0 ? RTLD_DEEPBIND : 0));
    CHECK(plugin != NULL);
    ((void (*)(void*, size_t, int))plugin_function(plugin, "read_into"))(target, kNewSize, file);
}

int main(int count, char** arguments) {
    CHECK(count >= 3 && sem_init(&stored, 0, 0) == 0);
    for (size_t i = 0; i < kNewWords; ++i) news[i] = ~table_word(7, i);
    uint64_t* table = load_table(kTableSize, (uint64_t)getpid());
    uint64_t* target = table + kWords / 4;
    if (strcmp(arguments[1], "sealed") == 0) await_file_backed(target);

    const char* way = arguments[2];
    if (strcmp(way, "timer") == 0) {
        store_in_timer_thread(target);
    } else if (strcmp(way, "blocked") == 0) {
        store_with_faults_blocked(target);
    } else if (strcmp(way, "reset") == 0) {
        CHECK(syscall(SYS_rt_sigaction, SIGSEGV, (uint64_t[4]){0}, NULL, sizeof(uint64_t)) == 0);
        store((union sigval){.sival_ptr = target});
    } else if (strcmp(way, "generated") == 0 || strcmp(way, "generated-in-place") == 0) {
        read_by_generated_code(target, PROT_READ | PROT_WRITE | (strcmp(way, "generated") == 0 ? 0 : PROT_EXEC));
    } else if (strcmp(way, "traced") == 0) {
        store_from_other_process(target);
    } else if (strcmp(way, "gpu") == 0) {
        uint64_t version = 0;
        ioctl(-1, _IOR('K', 1, uint64_t), &version);  // as AMD's runtime begins, but with no device
        CHECK(is_writable(getpid(), target));
        store((union sigval){.sival_ptr = target});
    } else {
        read_by_plugin(way, arguments[3], target);
    }
    for (size_t i = 0; i < kNewWords; ++i) CHECK(read_word(target, i) == news[i]);
    for (size_t i = kWords / 2; i < kWords; ++i) CHECK(read_word(table, i) == table_word((uint64_t)getpid(), i));
    puts("reloaded");
    free(table);
}
