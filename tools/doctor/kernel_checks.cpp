#include <sys/mman.h>

#include <cstring>
#include <fstream>

#include "policy/base/fields.h"
#include "policy/base/text.h"
#include "policy/topology/kernel.h"
#include "tools/doctor/checks.h"
#include "tools/doctor/test_memory.h"

namespace memplace::doctor {
namespace {

using Result = Check::Result;

constexpr Bytes kTriedSize = 2 * kMiB;
constexpr int kCollapse = 25;  // older headers lack MADV_COLLAPSE

NodeSet only(Node node) {
    NodeSet nodes;
    nodes.insert(node);
    return nodes;
}

std::string refusal(const char* call, int error) {
    return std::string("the kernel refuses ") + call + " (" + std::strerror(error) + ')';
}

std::string name_nodes(const NodeSet& nodes) {
    return (nodes.size() > 1 ? "nodes " : "node ") + format_nodes(nodes);
}

Check check_binding(const NodeSet& nodes) {
    NodeSet missed;
    for (const Node node : nodes) {
        const TestMemory memory(kTriedSize);
        if (const int error = memory.place_on(only(node))) {
            return {"binding", Result::kFails, refusal("mbind", error) + ", so no rule can choose a node",
                    "In a container, allow that call, as with Docker's --cap-add SYS_NICE."};
        }
        memory.fill();
        if (memory.share_on(only(node)) < 0.99) missed.insert(node);
    }
    if (missed.empty()) return {"binding", Result::kWorks, "pages land as asked on " + name_nodes(nodes)};
    return {"binding", Result::kLimited, "pages that were meant for " + name_nodes(missed) + " landed elsewhere",
            "That memory is full. memplace drops page cache to make room; if programs hold it, use other nodes."};
}

Check check_moves(const NodeSet& nodes) {
    const TestMemory memory(kTriedSize);
    memory.fill();
    NodeSet missed;
    for (const Node node : nodes) {
        if (const int error = memory.move_to(node)) {
            return {"moving pages", Result::kFails,
                    refusal("move_pages", error) + ", so pages stay where they are first put",
                    "In a container, allow that call in its seccomp profile; Docker's default one refuses it."};
        }
        if (const double share = memory.share_on(only(node)); share >= 0 && share < 0.99) missed.insert(node);
    }
    if (nodes.size() < 2)
        return {"moving pages", Result::kUnneeded, "the kernel allows it, but there is only one node"};
    if (missed.empty()) return {"moving pages", Result::kWorks, "pages move to " + name_nodes(nodes)};
    return {"moving pages", Result::kLimited, "pages did not move to " + name_nodes(missed),
            "That memory is full. Use other nodes, or wait until it is freed."};
}

Bytes bytes_in_huge_pages() {
    std::ifstream totals("/proc/self/smaps_rollup");
    for (std::string line; std::getline(totals, line);) {
        std::string_view rest = line;
        if (next_field(rest, ':') == "AnonHugePages") return number_in(trim(rest)) * kKiB;
    }
    return 0;
}

Check check_huge_pages() {
    const std::string settings = "/sys/kernel/mm/transparent_hugepage/";
    const Bytes size = number_in(topology::read_setting(settings + "hpage_pmd_size"));
    if (size == 0 || !topology::probe_kernel().transparent_huge_pages) {
        return {"huge pages", Result::kFails, "transparent huge pages are off, for the machine or for this process",
                "An administrator can write \"madvise\" to " + settings + "enabled. All else works without them."};
    }
    const auto gives_one = [&](bool collapses) {
        const Bytes before = bytes_in_huge_pages();
        const TestMemory memory(size, size);
        memory.advise(collapses ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
        memory.fill();
        memory.advise(MADV_HUGEPAGE);
        if (collapses) memory.advise(kCollapse);
        return bytes_in_huge_pages() > before;
    };
    const std::string pages = "pages of " + format_bytes(size);
    if (gives_one(true)) return {"huge pages", Result::kWorks, "dense memory is collapsed into " + pages};
    if (gives_one(false)) {
        return {"huge pages", Result::kLimited,
                pages + " come at the first touch, but dense memory must wait for khugepaged",
                "Linux 6.1 collapses it at once. Before that, write huge_pages = \"always\" for dense arrays."};
    }
    return {"huge pages", Result::kFails, "the kernel has no free " + pages,
            "Memory is fragmented. An administrator can write 1 to /proc/sys/vm/compact_memory."};
}

}  // namespace

std::vector<Check> check_kernel(const topology::Machine& machine) {
    const NodeSet nodes = machine.node_ids() - machine.nodes_of(topology::Tier::kGpu);
    return {check_binding(nodes), check_moves(nodes), check_huge_pages()};
}

}  // namespace memplace::doctor
