// Memory on one node, in huge pages where the kernel gives them.
#pragma once

#include <cstddef>
#include <optional>

#include "policy/base/node_set.h"
#include "policy/base/units.h"

namespace memplace::stage {

class Buffer {
public:
    /// The pages are faulted in, on other nodes if that one is full. Without a node they go to the calling thread's,
    /// or anywhere if the kernel refuses that. Throws std::system_error.
    Buffer(Bytes size, std::optional<Node> node);
    Buffer(const Buffer&) = delete;
    ~Buffer();

    /// Aligned to a huge page, unless that is far larger than the buffer.
    std::byte* data() const;

private:
    Range mapping_;
};

}  // namespace memplace::stage
