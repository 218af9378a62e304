// Reads lines of "NUMBER FUNCTION ARGUMENTS". ARGUMENTS has a letter for each: `t` is a write-protected table, `p`
// another pointer and `n` a number. A child makes each call, by that function of libc or by `syscall` if it is "-".
// This prints the lines after which the table was still protected. A filter keeps the kernel from acting on the call.

#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"
#include "test-apps/replication/tables.h"

static void refuse(unsigned number) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT(steps), steps}) == 0);
}

static void stop(int signal) {
    (void)signal;
    kill(getpid(), SIGSTOP);
}

static void make_call(unsigned number, const char* name, const char* kinds, uint64_t* table) {
    static uint64_t zeroes[512];
    long a[6] = {0};
    for (size_t i = 0; kinds[i] != '\0'; ++i) a[i] = kinds[i] == 't' ? (long)table : kinds[i] == 'p' ? (long)zeroes : 5;
    long (*function)(long, long, long, long, long, long) = NULL;
    *(void**)&function = dlsym(RTLD_DEFAULT, name);
    CHECK(function != NULL || strcmp(name, "-") == 0);
    CHECK(signal(SIGSEGV, stop) != SIG_ERR);  // libc may follow one of the made-up arguments
    refuse(number);
    function != NULL ? function(a[0], a[1], a[2], a[3], a[4], a[5])
                     : syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
    stop(0);
}

int main(void) {
    uint64_t* table = load_table(kMiB / 4, (uint64_t)getpid()) + 1024;
    memset(table, 0, 64);  // so that it is no long time to wait
    await_file_backed(table);
    char line[128];
    while (fgets(line, sizeof line, stdin) != NULL) {
        CHECK(!is_writable(getpid(), table));
        const pid_t child = fork();
        if (child == 0) {
            char* rest = line;
            const unsigned number = (unsigned)strtoul(line, &rest, 10);
            const char* name = strtok_r(NULL, " ", &rest);
            make_call(number, name, strtok_r(NULL, " \n", &rest), table);
        }
        int status = 0;
        CHECK(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
        if (!is_writable(child, table)) fputs(line, stdout);
        CHECK(kill(child, SIGKILL) == 0 && waitpid(child, &status, 0) == child);
    }
}
