// Memory to try things on, and the kernel's account of where it lies.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "policy/base/node_set.h"
#include "policy/base/units.h"

namespace memplace::doctor {

class TestMemory {
public:
    /// It starts at a multiple of `alignment`, and is not touched. Throws std::system_error.
    explicit TestMemory(Bytes size, Bytes alignment = 2 * kMiB);
    TestMemory(const TestMemory&) = delete;
    ~TestMemory();

    std::span<const std::uint64_t> words() const;

    // Each of these returns 0, or the kernel's error number.
    /// Over several nodes it interleaves. A full node sends pages to others.
    int place_on(const NodeSet& nodes) const;
    int move_to(Node node) const;
    int advise(int advice) const;

    void fill() const;

    /// The share of a sample of its pages that lies on these nodes. Negative if the kernel does not say.
    double share_on(const NodeSet& nodes) const;

private:
    std::vector<void*> pages(std::size_t most) const;

    Range mapping_;
    Range memory_;
};

}  // namespace memplace::doctor
