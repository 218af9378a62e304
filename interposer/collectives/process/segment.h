// Shared memory for the ranks of one communicator on one host.
//
// It is a memfd, so it has no name that could outlive a killed job. Others reach it through the creator's entry in
// /proc, which the kernel opens only to the same user, and only until all ranks have mapped it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "interposer/os/memory_file.h"

namespace memplace::collectives {

class Segment {
public:
    // What another process needs to map the segment.
    struct Ticket {
        os::Holder holder;
        long descriptor = -1;
        std::uint64_t nonce = 0;  // in its name: a pid means nothing in another namespace
    };

    Segment() = default;
    Segment(const Segment&) = delete;
    Segment& operator=(const Segment&) = delete;
    ~Segment();

    // Each of these leaves `data()` null if it fails. `bytes` is a multiple of `alignment`.
    Ticket create(std::size_t bytes, std::size_t alignment, std::uint64_t nonce);
    void join(const Ticket& ticket, std::size_t bytes, std::size_t alignment);

    // From here on nobody else can join.
    void close_door() { file_ = {}; }

    // Puts these pages on the calling thread's node, whoever touches them first and whatever the process's policy.
    void keep_local(std::size_t offset, std::size_t bytes) const;

    std::byte* data() const { return static_cast<std::byte*>(range_.data()); }

private:
    void map(std::size_t alignment);

    os::MemoryFile file_;
    Range range_;
};

}  // namespace memplace::collectives
