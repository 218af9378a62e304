#include "interposer/os/file_memory.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "interposer/os/syscall.h"

namespace memplace::os {

void punch_out(Range range) {
    call(SYS_madvise, range.begin, range.size(), MADV_REMOVE);
}

void ForkLatch::before_fork() {
    if (call(SYS_pipe2, ends_, O_CLOEXEC) != 0) ends_[0] = ends_[1] = -1;
}

void ForkLatch::wait_in_parent() {
    char sign = 0;
    call(SYS_close, ends_[1]);
    call(SYS_read, ends_[0], &sign, 1);
    call(SYS_close, ends_[0]);
}

void ForkLatch::open_in_child() {
    call(SYS_write, ends_[1], "", 1);  // the child of another thread's fork may hold this end open too
    call(SYS_close, ends_[0]);
    call(SYS_close, ends_[1]);
}

}  // namespace memplace::os
