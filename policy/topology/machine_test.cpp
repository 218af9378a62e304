#include "policy/topology/machine.h"

#include <gmock/gmock.h>
#include <hwloc.h>
#include <unistd.h>

#include "policy/base/error.h"
#include "policy/base/text.h"

namespace memplace::topology {
namespace {

/// The tier of a second node, beside plain DRAM of 100 GiB/s and 80 ns.
Tier tier_beside_dram(MemoryNode node) {
    node.id = 1;
    Machine machine{{{.cpus = {0, 1}, .bandwidth = 100'000, .latency = 80, .kernel_tier = 4}, node}};
    machine.infer_tiers();
    return machine.nodes[1].tier;
}

TEST(Tiers, FollowTheBestEvidence) {
    EXPECT_EQ(tier_beside_dram({.cpus = {2, 3}, .bandwidth = 30'000}), Tier::kDram) << "another socket";
    EXPECT_EQ(tier_beside_dram({.cpus = {0, 1}, .subtype = "CXL-DRAM", .bandwidth = 100'000}), Tier::kPm);
    EXPECT_EQ(tier_beside_dram({.cpus = {0, 1}, .subtype = "SPM", .bandwidth = 400'000, .latency = 130}), Tier::kHbm);
    EXPECT_EQ(tier_beside_dram({.cpus = {0, 1}, .bandwidth = 26'000, .kernel_tier = 4}), Tier::kPm) << "Linux 6.1";
    EXPECT_EQ(tier_beside_dram({.cpus = {0, 1}, .bandwidth = 90'000, .latency = 250}), Tier::kPm);
    EXPECT_EQ(tier_beside_dram({.cpus = {0, 1}, .bandwidth = 90'000, .latency = 90}), Tier::kDram);
    EXPECT_EQ(tier_beside_dram({.has_own_cpus = false, .kernel_tier = 22}), Tier::kPm);
    EXPECT_EQ(tier_beside_dram({.has_own_cpus = true}), Tier::kDram) << "its CPUs are outside the cgroup";
}

TEST(Machines, AFileThatIsNoneIsAnError) {
    using testing::HasSubstr;
    using testing::ThrowsMessage;
    EXPECT_THAT([] { load_machine("/no/such.xml"); }, ThrowsMessage<InputError>(HasSubstr("No such file")));
    EXPECT_THAT([] { load_machine(MEMPLACE_SOURCE_DIR "/CMakeLists.txt"); },
                ThrowsMessage<InputError>(HasSubstr("lstopo")));
}

/// Two sockets, each with DRAM and then HBM that only its bandwidth tells apart, as a job with these masks sees them.
Machine two_sockets_with_hbm(unsigned long allowed_cpus, unsigned long allowed_nodes) {
    hwloc_topology_t topology = nullptr;
    hwloc_topology_init(&topology);
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    hwloc_topology_set_synthetic(topology, "package:2 [numa(memory=8GB indexes=0,2,1,3)] [numa(memory=1GB)] pu:2");
    hwloc_topology_load(topology);
    for (hwloc_obj_t node = nullptr; (node = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, node));) {
        hwloc_location from{.type = HWLOC_LOCATION_TYPE_CPUSET, .location = {.cpuset = node->cpuset}};
        hwloc_memattr_set_value(topology, HWLOC_MEMATTR_ID_BANDWIDTH, node, &from, 0, node->os_index < 2 ? 250 : 700);
    }
    const std::array masks{hwloc_bitmap_alloc(), hwloc_bitmap_alloc()};
    hwloc_bitmap_from_ulong(masks[0], allowed_cpus);
    hwloc_bitmap_from_ulong(masks[1], allowed_nodes);
    hwloc_topology_allow(topology, masks[0], masks[1], HWLOC_ALLOW_FLAG_CUSTOM);
    const std::string path = testing::TempDir() + "cpuset." + std::to_string(getpid()) + ".xml";
    hwloc_topology_export_xml(topology, path.c_str(), 0);
    std::ranges::for_each(masks, hwloc_bitmap_free);
    hwloc_topology_destroy(topology);
    Machine machine = load_machine(path);
    unlink(path.c_str());
    return machine;
}

TEST(Machines, ACpusetChangesNoNodesTier) {
    const Machine first_socket = two_sockets_with_hbm(0b0011, 0b1111);
    EXPECT_EQ(format_nodes(first_socket.nodes_of(Tier::kHbm)), "2-3");
    EXPECT_THAT(first_socket.cpus, testing::ElementsAre(0, 1));
    EXPECT_EQ(first_socket.nearest(first_socket.cpu_groups().at(0), Tier::kHbm), 2);

    const Machine without_dram = two_sockets_with_hbm(0b1100, 0b1000);
    EXPECT_EQ(format_nodes(without_dram.node_ids()), "3");
    EXPECT_EQ(format_nodes(without_dram.nodes_of(Tier::kHbm)), "3");
}

struct Described {
    const char* file;
    const char* tiers;    ///< the nodes of dram, hbm and pm
    const char* nearest;  ///< likewise, for each group of CPUs
};

TEST(Machines, RealDescriptionsGiveSensibleAnswers) {
    const std::string folder = MEMPLACE_SOURCE_DIR "/../shared/machines/";
    if (access(folder.c_str(), R_OK) != 0) GTEST_SKIP() << "third-party machine descriptions are not in " << folder;
    for (const Described& expected : std::to_array<Described>({
             {"knl-snc4-hybrid", "0-3/4-7/", "0/7/ 1/4/ 2/5/ 3/6/"},
             {"xeon6230-nvdimm-hmat", "5-6,8-9//7,10", "5//7 8//10 6//7 9//10"},
             {"qemu-dram-hbm-nvm", "0-1/2,4/6,8-9", "0/2/8 1/4/6 0/2/9"},
             {"xeon6230-snc2-memory-mode", "0-3//", "0// 1// 2// 3//"},
             {"power7-sparse-8n", "0-1,4-5,8-9,12-13//", "0// 1// 4// 5// 8// 9// 12// 13//"},
             {"power9-gpu-nodes", "0,8//", "0// 8//"},
             {"amd-sparse-ids-to-73", "0-2,33-34,45,72-73//", "0// 1// 2// 33// 34// 45// 72// 73//"},
             {"opteron-cgroup-restricted", "0-5//", "0// 1//"},
         })) {
        const Machine machine = load_machine(folder + expected.file + ".xml");
        const auto for_tiers = [](const auto& text_of) {
            return join({text_of(Tier::kDram), text_of(Tier::kHbm), text_of(Tier::kPm)}, "/");
        };
        std::vector<std::string> nearest;
        for (const CpuGroup& group : machine.cpu_groups()) {
            nearest.push_back(for_tiers([&](Tier tier) {
                const std::optional<Node> node = machine.nearest(group, tier);
                return node ? std::to_string(*node) : "";
            }));
        }
        EXPECT_EQ(for_tiers([&](Tier tier) { return format_nodes(machine.nodes_of(tier)); }), expected.tiers)
            << expected.file;
        EXPECT_EQ(join(nearest, " "), expected.nearest) << expected.file;
    }
}

}  // namespace
}  // namespace memplace::topology
