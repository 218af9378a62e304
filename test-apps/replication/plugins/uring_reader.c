// Reads into a registered buffer. It pauses after the registration, which is when its pages must stay.

#include <liburing.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"
#include "test-apps/replication/plugins/reader.h"

void read_into(void* target, size_t size, int file) {
    struct io_uring ring;
    if (io_uring_queue_init(1, &ring, 0) != 0) _exit(77);
    CHECK(io_uring_register_buffers(&ring, &(struct iovec){target, size}, 1) == 0);
    sleep(2);
    io_uring_prep_read_fixed(io_uring_get_sqe(&ring), file, target, (unsigned)size, 0, 0);
    struct io_uring_cqe* done = NULL;
    CHECK(io_uring_submit(&ring) == 1 && io_uring_wait_cqe(&ring, &done) == 0 && done->res == (int)size);
}
