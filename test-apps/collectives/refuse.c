// A preload that stands in for a strict kernel: if REFUSE is "process_vm", those calls fail with EPERM
// for copies of at least REFUSE_FROM bytes.
#define _GNU_SOURCE
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static int refuses(const char* call, size_t bytes) {
    const char* refused = getenv("REFUSE");
    const char* from = getenv("REFUSE_FROM");
    if (refused == NULL || strcmp(refused, call) != 0 || (from != NULL && bytes < strtoul(from, NULL, 10))) return 0;
    errno = EPERM;
    return 1;
}

ssize_t process_vm_readv(pid_t pid, const struct iovec* local, unsigned long locals, const struct iovec* remote,
                         unsigned long remotes, unsigned long flags) {
    if (refuses("process_vm", local->iov_len)) return -1;
    return syscall(SYS_process_vm_readv, pid, local, locals, remote, remotes, flags);
}

ssize_t process_vm_writev(pid_t pid, const struct iovec* local, unsigned long locals, const struct iovec* remote,
                          unsigned long remotes, unsigned long flags) {
    if (refuses("process_vm", local->iov_len)) return -1;
    return syscall(SYS_process_vm_writev, pid, local, locals, remote, remotes, flags);
}
