#include "interposer/collectives/process/peer.h"

#include <link.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>
#include <string_view>

namespace memplace::collectives {
namespace {

// One call moves at most 2 GiB.
bool copy_all(decltype(process_vm_readv)* copy, pid_t pid, const std::byte* theirs, const std::byte* ours,
              std::size_t bytes) {
    for (std::size_t done = 0; done < bytes;) {
        const iovec local{const_cast<std::byte*>(ours + done), bytes - done};
        const iovec remote{const_cast<std::byte*>(theirs + done), bytes - done};
        const ssize_t copied = copy(pid, &local, 1, &remote, 1, 0);
        if (copied <= 0) return false;
        done += static_cast<std::size_t>(copied);
    }
    return true;
}

}  // namespace

void Peer::describe_self() {
    *this = {.pid = getpid(), .nonce_home = &nonce};
    struct stat status{};
    if (stat("/proc/self/ns/pid", &status) == 0) pid_namespace = status.st_ino;
    if (getrandom(&nonce, sizeof nonce, GRND_NONBLOCK) != sizeof nonce) nonce = reinterpret_cast<std::uintptr_t>(this);
    // This fails on a machine with more CPUs than a set holds, which leaves the set empty.
    sched_getaffinity(0, sizeof cpus, &cpus);
}

Location Peer::location(const Settings& settings) const {
    std::optional<Location> common;
    for (std::size_t cpu = 0; cpu < settings.cpus.size() && cpu < CPU_SETSIZE; ++cpu) {
        if (!CPU_ISSET(cpu, &cpus)) continue;
        if (!common) common = settings.cpus[cpu];
        std::fill(std::ranges::mismatch(*common, settings.cpus[cpu]).in1, common->end(), 0);
    }
    return common.value_or(Location{});
}

bool Peer::reachable_from(const Peer& self) const {
    std::uint64_t seen = 0;
    return pid_namespace == self.pid_namespace &&
           read_process(pid, reinterpret_cast<const std::byte*>(nonce_home), reinterpret_cast<std::byte*>(&seen),
                        sizeof seen) &&
           seen == nonce;
}

bool more_peers_than_cpus(std::span<const Peer> peers) {
    cpu_set_t all{};
    for (const Peer& peer : peers) CPU_OR(&all, &all, &peer.cpus);
    const auto cpus = static_cast<std::size_t>(CPU_COUNT(&all));
    return cpus != 0 && peers.size() > cpus;
}

bool read_process(pid_t pid, const std::byte* theirs, std::byte* ours, std::size_t bytes) {
    return copy_all(process_vm_readv, pid, theirs, ours, bytes);
}

bool write_process(pid_t pid, std::byte* theirs, const std::byte* ours, std::size_t bytes) {
    return copy_all(process_vm_writev, pid, theirs, ours, bytes);
}

bool has_gpu_driver() {
    // The loader counts what it has loaded, so the names need a look only when that count has changed.
    static std::atomic<unsigned long long> loads_seen = 0;
    static std::atomic<bool> found = false;
    unsigned long long loads = 0;
    const auto visit = [](dl_phdr_info* info, std::size_t /*size*/, void* count) -> int {
        constexpr std::array<std::string_view, 3> kDrivers = {"/libcuda.so", "/libhsa-runtime64.so",
                                                              "/libze_loader.so"};
        *static_cast<unsigned long long*>(count) = info->dlpi_adds;
        if (info->dlpi_adds == loads_seen.load(std::memory_order_acquire)) return 1;
        const std::string_view path = info->dlpi_name;
        if (std::ranges::any_of(kDrivers, [&](auto name) { return path.find(name) != std::string_view::npos; }))
            found = true;
        return 0;
    };
    if (dl_iterate_phdr(visit, &loads) == 0) loads_seen.store(loads, std::memory_order_release);
    return found.load(std::memory_order_relaxed);
}

}  // namespace memplace::collectives
