#include <libaio.h>

#include "test-apps/hazards/common.h"
#include "test-apps/replication/plugins/reader.h"

void read_into(void* target, size_t size, int file) {
    io_context_t context = NULL;
    struct iocb request;
    struct io_event done;
    io_prep_pread(&request, file, target, size, 0);
    CHECK(io_setup(1, &context) == 0 && io_submit(context, 1, (struct iocb*[]){&request}) == 1);
    CHECK(io_getevents(context, 1, 1, &done, NULL) == 1 && done.res == size);
}
