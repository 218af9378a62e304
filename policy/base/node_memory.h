// How much memory a node has, by the kernel's account. Safe wherever the caller's way to read files is.
#pragma once

#include <array>

#include "policy/base/fields.h"
#include "policy/base/node_set.h"
#include "policy/base/units.h"

namespace memplace {

/// All zeroes if the kernel will not say.
struct NodeMemory {
    /// Free, or in the page cache.
    Bytes available() const { return free + cache; }
    /// The part of the cache that need not be written before it is dropped.
    Bytes clean_cache() const { return cache - std::min(cache, dirty); }
    /// What is left to others.
    Bytes margin() const { return std::min(total / 16, kGiB); }

    Bytes total = 0;
    Bytes free = 0;
    Bytes cache = 0;
    Bytes dirty = 0;
};

/// `lines` takes the pieces of a path, and a function to call with each line of that file.
NodeMemory read_node_memory(const auto& lines, Node node) {
    std::array<char, 16> digits{};
    std::to_chars(digits.data(), &digits.back(), node);
    NodeMemory memory;
    lines({"/sys/devices/system/node/node", digits.data(), "/meminfo"}, [&](std::string_view line) {
        // Node 0 MemFree:         1234 kB
        const std::string_view key = next_field(line, ':');
        const Bytes size = number_in(line) * kKiB;
        if (key.ends_with(" MemTotal")) memory.total = size;
        if (key.ends_with(" MemFree")) memory.free = size;
        if (key.ends_with("ctive(file)")) memory.cache += size;
        if (key.ends_with(" Dirty") || key.ends_with(" Writeback")) memory.dirty += size;
    });
    return memory;
}

}  // namespace memplace
