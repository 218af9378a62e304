// Usage: refuse_call NAME[,NAME...] COMMAND...
// Runs a command in which some system calls fail with EIO, for the cases that each name stands for.
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"

static const struct {
    const char* name;
    unsigned call;
    unsigned argument;  // the call fails if the low half of this one is at least `least`
    unsigned least;
} kCases[] = {
    {"fstatfs", SYS_fstatfs, 0, 0},
    {"memfd_create", SYS_memfd_create, 0, 0},
    {"move_pages", SYS_move_pages, 0, 0},
    {"mbind-of-a-mebibyte", SYS_mbind, 1, 1 << 20},
};

static void refuse(unsigned call, unsigned argument, unsigned least) {
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, (unsigned)offsetof(struct seccomp_data, args) + 8 * argument),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, least, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EIO),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT(filter), filter}) == 0);
}

int main(int argc, char** argv) {
    CHECK(argc >= 3 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    for (size_t i = 0; i < COUNT(kCases); ++i) {
        if (strstr(argv[1], kCases[i].name) != NULL) refuse(kCases[i].call, kCases[i].argument, kCases[i].least);
    }
    execvp(argv[2], argv + 2);
    fail(__FILE__, __LINE__, "exec");
}
