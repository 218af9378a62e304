#include <unistd.h>

#include "test-apps/hazards/common.h"
#include "test-apps/replication/plugins/reader.h"

void read_into(void* target, size_t size, int file) {
    CHECK(pread(file, target, size, 0) == (ssize_t)size);
}
