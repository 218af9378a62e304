#include "interposer/os/segment.h"

#include <sys/shm.h>

#include "interposer/os/memory.h"
#include "interposer/os/syscall.h"

namespace memplace::os {

Segment Segment::create(Bytes size) {
    const auto id = static_cast<int>(call(SYS_shmget, IPC_PRIVATE, size, IPC_CREAT | SHM_NORESERVE | 0600));
    if (id < 0) return create_unshared(size);
    const Segment segment = attach(id, size);
    call(SYS_shmctl, id, IPC_RMID, 0);
    return segment.memory == nullptr ? create_unshared(size) : segment;
}

Segment Segment::create_unshared(Bytes size) {
    return {kUnshared, map_shared(size).data()};
}

Segment Segment::attach(int id, Bytes size) {
    shmid_ds status{};
    if (call(SYS_shmctl, id, IPC_STAT, &status) < 0) return {};
    if (status.shm_segsz != size || status.shm_perm.cuid != call(SYS_geteuid)) return {};
    const long address = call(SYS_shmat, id, 0, 0);
    return address < 0 ? Segment{} : Segment{id, reinterpret_cast<void*>(address)};
}

bool Segment::is_foreign(int id) {
    shmid_ds status{};
    const long result = call(SYS_shmctl, id, IPC_STAT, &status);
    return result == -EACCES || (result == 0 && status.shm_perm.cuid != call(SYS_geteuid));
}

void Segment::detach() const {
    call(SYS_shmdt, memory);
}

}  // namespace memplace::os
