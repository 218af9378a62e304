// Reads into a registered io_uring buffer by code that is generated at run time, so that no module shows a system call.
// It pauses after the registration, and maps the ring only then. For x86-64.

#include <dlfcn.h>
#include <errno.h>
#include <linux/io_uring.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"
#include "test-apps/replication/plugins/reader.h"

typedef long (*SystemCall)(long first, const void* second, const void* third, long fourth, long number);

static SystemCall generate(void) {
    // mov %r8, %rax; mov %rcx, %r10; xor %r8d, %r8d; xor %r9d, %r9d; syscall; ret
    static const char kCode[] = "\x4c\x89\xc0\x49\x89\xca\x45\x31\xc0\x45\x31\xc9\x0f\x05\xc3";
    // From libc's own handle, so that no preload sees the call.
    void* (*map)(void*, size_t, int, int, int, off_t) = NULL;
    *(void**)&map = dlsym(dlopen("libc.so.6", RTLD_NOW), "mmap");
    void* page = map(NULL, sizeof kCode, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    SystemCall call = NULL;
    *(void**)&call = memcpy(page, kCode, sizeof kCode);
    return call;
}

static char* map_ring(long ring, off_t part) {
    char* memory = mmap(NULL, 1024, PROT_READ | PROT_WRITE, MAP_SHARED, (int)ring, part);
    CHECK(memory != MAP_FAILED);
    return memory;
}

void read_into(void* target, size_t size, int file) {
    const SystemCall call = generate();
    struct io_uring_params layout = {0};
    const long ring = call(1, &layout, NULL, 0, SYS_io_uring_setup);
    if (ring < 0) _exit(77);
    long result = -EFAULT;
    // It fails for as long as the pages are protected.
    for (int attempt = 0; attempt < 6000 && result == -EFAULT; ++attempt, usleep(20000))
        result = call(ring, (void*)IORING_REGISTER_BUFFERS, &(struct iovec){target, size}, 1, SYS_io_uring_register);
    CHECK(result == 0);
    sleep(2);

    char* submissions = map_ring(ring, IORING_OFF_SQ_RING);
    *(struct io_uring_sqe*)map_ring(ring, IORING_OFF_SQES) = (struct io_uring_sqe){
        .opcode = IORING_OP_READ_FIXED, .fd = file, .addr = (uintptr_t)target, .len = (unsigned)size};
    *(volatile unsigned*)(submissions + layout.sq_off.tail) = 1;
    CHECK(call(ring, (void*)1, (void*)1, IORING_ENTER_GETEVENTS, SYS_io_uring_enter) == 1);
    CHECK(((struct io_uring_cqe*)(map_ring(ring, IORING_OFF_CQ_RING) + layout.cq_off.cqes))->res == (int)size);
}
