// Preloaded, it makes the MPI library's messages reach the addresses of device.h, as those of a GPU-aware one would.
#define _GNU_SOURCE
#include "test-apps/collectives/device.h"

#include <dlfcn.h>

typedef uintptr_t Word;  // holds any argument of any MPI
typedef int SendAndReceive(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

int PMPI_Sendrecv(Word from, Word count, Word type, Word target, Word tag, Word to, Word room, Word room_type,
                  Word source, Word wanted_tag, Word comm, Word status) {
    const union {
        void* address;
        SendAndReceive* function;
    } next = {dlsym(RTLD_NEXT, "PMPI_Sendrecv")};
    return next.function(from & ~kDeviceBit, count, type, target, tag, to & ~kDeviceBit, room, room_type, source,
                         wanted_tag, comm, status);
}
