// Has another process write to this one, as a statically linked MPI does.

#include <sys/prctl.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"
#include "test-apps/replication/plugins/reader.h"

void read_into(void* target, size_t size, int file) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    const pid_t peer = fork();
    if (peer == 0) {
        const struct iovec buffer = {target, size};
        CHECK(pread(file, target, size, 0) == (ssize_t)size);
        _exit(process_vm_writev(getppid(), &buffer, 1, &buffer, 1, 0) != (ssize_t)size);
    }
    int status = -1;
    CHECK(waitpid(peer, &status, 0) == peer && status == 0);
}
