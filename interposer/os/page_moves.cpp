#include "interposer/os/page_moves.h"

#include <numaif.h>
#include <sys/uio.h>

#include "interposer/os/process.h"
#include "interposer/os/syscall.h"

namespace memplace::os {

Error locate_pages(std::span<const Address> pages, std::span<int> nodes) {
    return error_of(call(SYS_move_pages, 0, pages.size(), pages.data(), nullptr, nodes.data(), 0));
}

Error send_pages(std::span<const Address> pages, std::span<const int> nodes, std::span<int> scratch) {
    const Error error =
        error_of(call(SYS_move_pages, 0, pages.size(), pages.data(), nodes.data(), scratch.data(), MPOL_MF_MOVE));
    // A full node, and before Linux 5.6 a call that had nothing to do.
    return error == ENOMEM || error == ENOENT ? 0 : error;
}

bool read_safely(Address from, std::span<std::byte> into) {
    const iovec local{into.data(), into.size()};
    const iovec remote{reinterpret_cast<void*>(from), into.size()};
    return call(SYS_process_vm_readv, thread_id(), &local, 1, &remote, 1, 0) == static_cast<long>(into.size());
}

void add_cpus_of(pid_t thread, cpu_set_t& cpus) {
    cpu_set_t own{};
    if (call(SYS_sched_getaffinity, thread, sizeof own, &own) > 0) CPU_OR(&cpus, &cpus, &own);
}

void run_on(const cpu_set_t& cpus) {
    call(SYS_sched_setaffinity, 0, sizeof cpus, &cpus);
}

}  // namespace memplace::os
