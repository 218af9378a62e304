// Usage: refuse_numa EPERM|ENOSYS COMMAND...
// Runs a command whose NUMA calls all fail, as they do in a container or on a kernel without NUMA.
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"

#define REFUSE(call) \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (call), 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error)

int main(int argc, char** argv) {
    CHECK(argc >= 3);
    const unsigned error = strcmp(argv[1], "EPERM") == 0 ? EPERM : ENOSYS;
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        REFUSE(SYS_mbind),
        REFUSE(SYS_get_mempolicy),
        REFUSE(SYS_set_mempolicy),
        REFUSE(SYS_move_pages),
        REFUSE(SYS_migrate_pages),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    // qemu-user takes no filter, and has none of these calls.
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT(filter), filter}) == 0 ||
          (syscall(SYS_mbind, 0, 0, 0, 0, 0, 0) != 0 && errno == ENOSYS));
    execvp(argv[2], argv + 2);
    fail(__FILE__, __LINE__, "exec");
}
