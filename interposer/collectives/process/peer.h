// What the ranks of a host need to know of each other's processes, and copies between them.
#pragma once

#include <sched.h>
#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <span>

#include "policy/collectives/settings.h"

namespace memplace::collectives {

// Plain data, which ranks send to each other.
struct Peer {
    pid_t pid;
    ino_t pid_namespace;
    std::uint64_t nonce;              // random, and fresh in each description
    const std::uint64_t* nonce_home;  // where the peer keeps it
    cpu_set_t cpus;

    // Describes the calling thread. The description must stay where it is while others probe it.
    void describe_self();

    // The domains that hold all of the peer's CPUs.
    Location location(const Settings& settings) const;

    // Whether the kernel lets `self` read this peer's memory, and its pid really leads there.
    bool reachable_from(const Peer& self) const;
};

bool more_peers_than_cpus(std::span<const Peer> peers);

bool read_process(pid_t pid, const std::byte* theirs, std::byte* ours, std::size_t bytes);
bool write_process(pid_t pid, std::byte* theirs, const std::byte* ours, std::size_t bytes);

// With a GPU's driver loaded, a buffer may be device memory, which only the MPI library can reach.
bool has_gpu_driver();

}  // namespace memplace::collectives
