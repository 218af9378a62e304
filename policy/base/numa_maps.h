// Parses /proc/PID/numa_maps into bytes for each node. Safe anywhere, inside malloc too.
#pragma once

#include "policy/base/fields.h"
#include "policy/base/node_set.h"
#include "policy/base/units.h"

namespace memplace {

class NumaMaps {
public:
    /// Takes the file's next line. Calls `each` with the start of the mapping, a node, and how many of its bytes lie
    /// there.
    void take(std::string_view line, const auto& each) {
        // 7f12c0000000 bind:1 anon=512 dirty=512 N1=512 kernelpagesize_kB=4
        const Address start = number_in(next_field(line, ' '), 16);
        if (start < next_start_) return;  // a mapping that grows between two reads is listed again
        next_start_ = start + 1;
        std::string_view last_value = line;
        last_value.remove_prefix(line.rfind('=') + 1);
        const Bytes page = number_in(last_value) * kKiB;
        while (!line.empty()) {
            std::string_view field = next_field(line, ' ');
            if (!field.starts_with('N')) continue;
            field.remove_prefix(1);
            const auto node = static_cast<Node>(number_in(next_field(field, '=')));
            if (node < kMaxNodes) each(start, node, number_in(field) * page);
        }
    }

private:
    Address next_start_ = 0;
};

}  // namespace memplace
