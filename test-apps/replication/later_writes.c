// Gives each way of changing memory a table of its own, waits until that is mapped from a file, and checks that the
// change is seen. A thread reads all the while.

#include <aio.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"
#include "test-apps/replication/tables.h"

enum { kTableSize = 4 << 20, kWords = kTableSize / 8, kNewSize = 64 << 10, kNewWords = kNewSize / 8 };
// The new words straddle the table's middle, and with it two huge pages.
enum { kFirstNew = kWords / 2 - kNewWords / 2 };

static uint64_t news[kNewWords];
static int file;
static int sockets[2];

static void check_news(const uint64_t* target) {
    for (size_t i = 0; i < kNewWords; ++i) CHECK(read_word(target, i) == news[i]);
}

static void* store(void* target) {
    memcpy(target, news, kNewSize);
    return NULL;
}

static void by_store(uint64_t* target) {
    store(target);
    check_news(target);
}

static void* store_deaf(void* target) {
    sigset_t all;
    sigfillset(&all);
    CHECK(pthread_sigmask(SIG_SETMASK, &all, NULL) == 0);
    return store(target);
}

static void by_deaf_thread(uint64_t* target) {
    join_thread(start_thread(store_deaf, (size_t)target));
    check_news(target);
}

static uint64_t* handler_target;
static void store_in_handler(int signal) {
    (void)signal;
    store(handler_target);
}

static void by_handler(uint64_t* target) {
    struct sigaction action = {.sa_handler = store_in_handler};
    sigfillset(&action.sa_mask);
    handler_target = target;
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0);
    check_news(target);
}

static void by_read(uint64_t* target) {
    CHECK(lseek(file, 0, SEEK_SET) == 0 && read(file, target, kNewSize) == kNewSize);
    check_news(target);
}

static void by_pread(uint64_t* target) {
    CHECK(pread(file, target, kNewSize, 0) == kNewSize);
    check_news(target);
}

static void by_preadv(uint64_t* target) {
    struct iovec pieces[64];
    for (size_t i = 0; i < COUNT(pieces); ++i) pieces[i] = (struct iovec){target + i * 128, 1024};
    CHECK(preadv(file, pieces, COUNT(pieces), 0) == kNewSize);
    check_news(target);
}

static FILE* reopened(void) {
    FILE* stream = fdopen(dup(file), "r");
    CHECK(stream != NULL && fseek(stream, 0, SEEK_SET) == 0);
    return stream;
}

static void by_fread(uint64_t* target) {
    FILE* stream = reopened();
    CHECK(fread(target, 8, kNewWords, stream) == kNewWords && fclose(stream) == 0);
    check_news(target);
}

// What a fortified build calls where it knows the buffer's size.
// NOLINTBEGIN(bugprone-reserved-identifier)
ssize_t __read_chk(int file, void* buffer, size_t size, size_t room);
size_t __fread_chk(void* buffer, size_t room, size_t size, size_t count, FILE* stream);
ssize_t __recvfrom_chk(int socket, void* buffer, size_t size, size_t room, int flags, struct sockaddr* sender,
                       socklen_t* sender_size);
int __ppoll_chk(struct pollfd* files, nfds_t count, const struct timespec* timeout, const sigset_t* set, size_t room);
// NOLINTEND(bugprone-reserved-identifier)

static void by_fortified_read(uint64_t* target) {
    CHECK(lseek(file, 0, SEEK_SET) == 0 && __read_chk(file, target, kNewSize, kNewSize) == kNewSize);
    check_news(target);
}

static void by_fortified_fread(uint64_t* target) {
    FILE* stream = reopened();
    CHECK(__fread_chk(target, kNewSize, 8, kNewWords, stream) == kNewWords && fclose(stream) == 0);
    check_news(target);
}

static void by_stream_buffer(uint64_t* target) {
    FILE* stream = fdopen(dup(file), "r");
    CHECK(lseek(file, 0, SEEK_SET) == 0 && setvbuf(stream, (char*)target, _IOFBF, kNewSize) == 0);
    CHECK(fgetc(stream) == (int)(news[0] & 0xff));
    check_news(target);
    CHECK(fclose(stream) == 0);
}

static void* send_news(void* delay) {
    sleep_milliseconds((long)delay);
    CHECK(write(sockets[1], news, kNewSize) == kNewSize);
    return NULL;
}

// The data comes so late that the table has long been quiet again.
static void by_slow_recv(uint64_t* target) {
    const pthread_t sender = start_thread(send_news, 2000);
    CHECK(recv(sockets[0], target, kNewSize, MSG_WAITALL) == kNewSize);
    join_thread(sender);
    check_news(target);
    await_file_backed(target);
}

static void by_recvmsg(uint64_t* target) {
    const pthread_t sender = start_thread(send_news, 0);
    struct iovec piece = {target, kNewSize};
    CHECK(recvmsg(sockets[0], &(struct msghdr){.msg_iov = &piece, .msg_iovlen = 1}, MSG_WAITALL) == kNewSize);
    join_thread(sender);
    check_news(target);
}

static void by_fortified_recvfrom(uint64_t* target) {
    const pthread_t sender = start_thread(send_news, 0);
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    CHECK(__recvfrom_chk(sockets[0], target, kNewSize, kNewSize, MSG_WAITALL, (struct sockaddr*)&address, &size) ==
          kNewSize);
    CHECK(size < sizeof address);
    join_thread(sender);
    check_news(target);
}

// The handler runs with the wait's mask, which blocks all other signals.
static void by_handler_in_fortified_ppoll(uint64_t* target) {
    sigset_t set;
    handler_target = target;
    CHECK(signal(SIGUSR2, store_in_handler) != SIG_ERR);
    CHECK(sigemptyset(&set) == 0 && sigaddset(&set, SIGUSR2) == 0 && pthread_sigmask(SIG_BLOCK, &set, NULL) == 0);
    CHECK(raise(SIGUSR2) == 0 && sigfillset(&set) == 0 && sigdelset(&set, SIGUSR2) == 0);
    CHECK(__ppoll_chk(NULL, 0, NULL, &set, 0) == -1 && errno == EINTR);
    check_news(target);
}

static void* read_for_ever(void* target) {
    CHECK(read(sockets[1], target, kNewSize) == -2);
    return NULL;
}

static void by_cancelled_read(uint64_t* target) {
    const pthread_t reader = start_thread(read_for_ever, (size_t)target);
    while (is_file_backed(target)) sleep_milliseconds(5);
    void* result = NULL;
    CHECK(pthread_cancel(reader) == 0 && pthread_join(reader, &result) == 0 && result == PTHREAD_CANCELED);
    await_file_backed(target);
    by_store(target);
}

static void by_aio(uint64_t* target) {
    struct aiocb request = {.aio_fildes = file, .aio_buf = target, .aio_nbytes = kNewSize};
    CHECK(aio_read(&request) == 0);
    while (aio_error(&request) == EINPROGRESS) sleep_milliseconds(5);
    CHECK(aio_return(&request) == kNewSize);
    check_news(target);
}

static void by_getrandom(uint64_t* target) {
    const uint64_t before = read_word(target, 1);
    CHECK(getrandom(target, 256, 0) == 256 && read_word(target, 1) != before);
}

static void by_fstat(uint64_t* target) {
    CHECK(fstat(file, (struct stat*)target) == 0 && ((struct stat*)target)->st_size == kNewSize);
}

static void by_syscall(uint64_t* target) {
    CHECK(syscall(SYS_pread64, file, target, kNewSize, 0) == kNewSize);
    check_news(target);
}

// As Python's ctypes calls it.
static void by_function_from_handle(uint64_t* target) {
    const Function function = plugin_function(open_plugin("libc.so.6", RTLD_NOW), "pread");
    CHECK(((ssize_t(*)(int, void*, size_t, off_t))function)(file, target, kNewSize, 0) == kNewSize);
    check_news(target);
}

// The program switches stacks by its own code, so the fault comes with no stack to handle it on.
static void by_own_stack(uint64_t* target) {
    uint64_t* end = target + 1024;
#ifdef __x86_64__
    __asm__ volatile("xchg %0, %%rsp; pushq $42; add $8, %%rsp; xchg %0, %%rsp" : "+r"(end) : : "memory");
#else
    __asm__ volatile("mov x9, sp; mov sp, %0; stp xzr, %1, [sp, -16]!; mov sp, x9"
                     :
                     : "r"(end), "r"(42L)
                     : "x9", "memory");
#endif
    CHECK(read_word(target, 1023) == 42);
}

static void by_ioctl(uint64_t* target) {
    CHECK(lseek(file, 0, SEEK_SET) == 0 && ioctl(file, FIONREAD, target) == 0 && *(int*)target == kNewSize);
}

// The record that the driver is given only leads to the table.
static void by_ioctl_with_buffer(uint64_t* target) {
    struct ifconf list = {.ifc_len = kNewSize, .ifc_buf = (char*)target};
    CHECK(ioctl(sockets[0], SIOCGIFCONF, &list) == 0);
    CHECK(list.ifc_len == 0 || strcmp(list.ifc_req->ifr_name, "lo") == 0);
}

// A driver may keep a buffer that it is told of, and write to it at any time.
static void by_driver(uint64_t* target) {
    uint64_t record[2] = {kNewSize, (uintptr_t)target};
    CHECK(ioctl(-1, _IOWR('x', 1, record), record) == -1 && !is_file_backed(target));
}

static void by_epoll(uint64_t* target) {
    const int epoll = epoll_create1(0);
    CHECK(epoll_ctl(epoll, EPOLL_CTL_ADD, sockets[0], &(struct epoll_event){EPOLLOUT, {.u64 = 42}}) == 0);
    CHECK(epoll_pwait(epoll, (struct epoll_event*)target, 1, -1, NULL) == 1);
    CHECK(((struct epoll_event*)target)->data.u64 == 42);
}

static void by_madvise(uint64_t* target) {
    CHECK(madvise(target, kNewSize, MADV_DONTNEED) == 0 && sum_words(target, kNewWords) == 0);
}

static sigjmp_buf escape;
static void leave_fault(int signal) {
    siglongjmp(escape, signal);
}

// The program's own protection stays, and so do its faults.
static void by_mprotect(uint64_t* target) {
    CHECK(signal(SIGSEGV, leave_fault) != SIG_ERR && mprotect(target, kNewSize, PROT_READ) == 0);
    if (sigsetjmp(escape, 1) == 0) {
        *(volatile uint64_t*)target = 1;
        CHECK(!"a write to a read-only page went through");
    }
    CHECK(signal(SIGSEGV, SIG_DFL) == leave_fault && mprotect(target, kNewSize, PROT_READ | PROT_WRITE) == 0);
    by_store(target);
}

// As UCX does up to 1.12, when MPI_Init loads it: past whatever wraps sigaction.
static void by_store_after_library_handler(uint64_t* target) {
    int (*libc_sigaction)(int, const struct sigaction*, struct sigaction*) = NULL;
    *(void**)&libc_sigaction = dlsym(dlopen("libc.so.6", RTLD_NOW), "sigaction");
    struct sigaction before;
    CHECK(libc_sigaction(SIGSEGV, &(struct sigaction){.sa_handler = _exit}, &before) == 0);
    by_store(target);
    CHECK(libc_sigaction(SIGSEGV, &before, NULL) == 0);
}

static long coroutine_sum;
static void coroutine(int a, int b, int c, int d, int e, int f, int g, int h) {
    coroutine_sum = a + b + c + d + e + f + g + h;
}

static void by_coroutine(uint64_t* target) {
    static ucontext_t caller;
    static ucontext_t callee;
    CHECK(getcontext(&callee) == 0);
    callee.uc_stack = (stack_t){.ss_sp = target, .ss_size = kNewSize};
    callee.uc_link = &caller;
    makecontext(&callee, (Function)coroutine, 8, 1, 2, 3, 4, 5, 6, 7, 8);
    sleep_milliseconds(1500);
    CHECK(swapcontext(&caller, &callee) == 0 && coroutine_sum == 36 && !is_file_backed(target));
}

static void by_child(uint64_t* target) {
    const uint64_t before = sum_words(target, kNewWords);
    const pid_t child = fork();
    if (child == 0) {
        CHECK(sum_words(target, kNewWords) == before);
        by_read(target);
        _exit(0);
    }
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    CHECK(sum_words(target, kNewWords) == before && is_file_backed(target));
}

static void (*const kWays[])(uint64_t*) = {
    by_store,
    by_deaf_thread,
    by_handler,
    by_read,
    by_pread,
    by_preadv,
    by_fread,
    by_recvmsg,
    by_fortified_read,
    by_fortified_fread,
    by_stream_buffer,
    by_slow_recv,
    by_aio,
    by_getrandom,
    by_cancelled_read,
    by_fstat,
    by_syscall,
    by_function_from_handle,
    by_own_stack,
    by_ioctl,
    by_ioctl_with_buffer,
    by_driver,
    by_epoll,
    by_madvise,
    by_mprotect,
    by_coroutine,
    by_child,
    by_fortified_recvfrom,
    by_handler_in_fortified_ppoll,
    by_store_after_library_handler,
};
static uint64_t* tables[COUNT(kWays)];
static atomic_bool is_done;

static void* keep_reading(void* unused) {
    for (size_t turn = 0; !is_done; ++turn) {
        const size_t table = turn % COUNT(tables);
        const size_t index = table_word(1, turn) % kFirstNew;
        CHECK(read_word(tables[table], index) == table_word(table, index));
        if (turn % 100000 == 0) sleep_milliseconds(5);
    }
    return unused;
}

static void resize_and_free(void) {
    uint64_t* table = load_table(40 * kMiB, 99);
    await_file_backed(table + 39 * kMiB / 8);
    for (const size_t* size = (const size_t[]){41 * kMiB, 3 * kMiB, 90 * kMiB, 0}; *size != 0; ++size) {
        uint64_t* resized = realloc(table, *size);
        CHECK(resized != NULL);
        table = resized;
        for (size_t i = 0; i < 3 * kMiB / 8; i += 61) CHECK(read_word(table, i) == table_word(99, i));
        await_file_backed(table);
    }
    free(table);
    for (size_t size = 2 * kMiB; size < 100 * kMiB; size *= 3) {
        CHECK((table = calloc(1, size)) != NULL && sum_words(table, size / 8) == 0);
        free(table);
    }
}

int main(void) {
    for (size_t i = 0; i < kNewWords; ++i) news[i] = ~table_word(77, i);
    CHECK((file = fileno(tmpfile())) >= 0 && write(file, news, kNewSize) == kNewSize);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
    FILE* idle_stream = reopened();  // whose buffer libc allocates
    CHECK(fgetc(idle_stream) != EOF);
    for (size_t i = 0; i < COUNT(tables); ++i) tables[i] = load_table(kTableSize, i);

    const pthread_t reader = start_thread(keep_reading, 0);
    for (size_t i = 0; i < COUNT(tables); ++i) {
        await_file_backed(tables[i]);
        await_file_backed(tables[i] + kWords - 1);
        kWays[i](tables[i] + kFirstNew);
        for (size_t word = kFirstNew + kNewWords; word < kWords; word += 61)
            CHECK(read_word(tables[i], word) == table_word(i, word));
    }
    resize_and_free();
    CHECK(fseek(idle_stream, kNewSize - 8, SEEK_SET) == 0 && fgetc(idle_stream) == (int)(news[kNewWords - 1] & 0xff));
    is_done = true;
    join_thread(reader);
    printf("%zu ways\n", COUNT(kWays));
}
