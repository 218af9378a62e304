// A preload in the manner of an I/O tracer: it wraps open, read and mmap, and allocates in each.
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"

static void trace(void) {
    check_and_free(marked_block(200, 1), 200, 1);
    check_and_free(marked_block(3 * kMiB, 2), 3 * kMiB, 2);
}

int open(const char* path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    const mode_t mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    trace();
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

ssize_t read(int descriptor, void* buffer, size_t size) {
    trace();
    return syscall(SYS_read, descriptor, buffer, size);
}

void* mmap(void* address, size_t size, int protection, int flags, int descriptor, off_t offset) {
    trace();
    return (void*)syscall(SYS_mmap, address, size, protection, flags, descriptor, offset);
}
