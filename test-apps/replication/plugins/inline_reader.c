// Makes the system call by its own instruction, as Go's runtime and Rust's rustix do.

#include <sys/syscall.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"
#include "test-apps/replication/plugins/reader.h"

void read_into(void* target, size_t size, int file) {
    CHECK(lseek(file, 0, SEEK_SET) == 0);
#ifdef __x86_64__
    long result = SYS_read;
    __asm__ volatile("syscall" : "+a"(result) : "D"(file), "S"(target), "d"(size) : "rcx", "r11", "memory");
#else
    register long result __asm__("x0") = file;
    register void* buffer __asm__("x1") = target;
    register size_t count __asm__("x2") = size;
    register long number __asm__("x8") = SYS_read;
    __asm__ volatile("svc 0" : "+r"(result) : "r"(buffer), "r"(count), "r"(number) : "memory");
#endif
    CHECK(result == (long)size);
}
