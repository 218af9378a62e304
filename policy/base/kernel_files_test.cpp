#include <gmock/gmock.h>

#include <map>
#include <sstream>
#include <tuple>

#include "policy/base/cgroups.h"
#include "policy/base/numa_maps.h"

namespace memplace {
namespace {

/// Each limit with its room, for a process in these groups.
std::vector<std::pair<Bytes, Bytes>> cgroup_limits(const std::string& membership) {
    std::map<std::string, std::string> files{
        {"/proc/self/cgroup", membership},
        {"/sys/fs/cgroup/job/step/memory.max", "max\n"},
        {"/sys/fs/cgroup/job/memory.max", "4096\n"},
        {"/sys/fs/cgroup/job/memory.stat", "anon 1000\nanon_thp 500\nfile 3000\nshmem 96\n"},
        {"/sys/fs/cgroup/memory/job/step/memory.limit_in_bytes", "100\n"},
        {"/sys/fs/cgroup/memory/job/step/memory.stat", "rss 1\ntotal_rss 101\n"},
        {"/sys/fs/cgroup/memory/memory.limit_in_bytes", "8192\n"}};
    const auto lines = [&](std::initializer_list<std::string_view> pieces, const auto& each) {
        std::string path;
        for (const std::string_view piece : pieces) path += piece;
        std::istringstream text(files[path]);
        for (std::string line; std::getline(text, line);) each(line);
    };
    std::vector<std::pair<Bytes, Bytes>> found;
    for_each_cgroup_limit(lines, [&](CgroupLimit group) { found.emplace_back(group.limit, group.room()); });
    return found;
}

TEST(CgroupLimits, AreFoundOnTheWayUp) {
    using testing::Pair;
    EXPECT_THAT(cgroup_limits("0::/job/step\n"), testing::ElementsAre(Pair(4096, 3000)));
    for (const char* membership : {"5:cpu:/job\n4:memory:/job/step\n", "10:cpuset,memory,io:/job/step\n"})
        EXPECT_THAT(cgroup_limits(membership), testing::ElementsAre(Pair(100, 0), Pair(8192, 8192)));
}

TEST(CgroupLimits, MayBeNone) {
    for (const char* membership : {"0::/\n", "", "3:name=memory:/job\n"})
        EXPECT_THAT(cgroup_limits(membership), testing::IsEmpty());
}

TEST(NumaMaps, GiveBytesByNodeAndCountAGrowingMappingOnce) {
    NumaMaps numa_maps;
    std::vector<std::tuple<Address, Node, Bytes>> found;
    for (const char* line : {"7f00 interleave:0,3 anon=5 dirty=5 N0=2 N3=3 kernelpagesize_kB=4",
                             "7f00 interleave:0,3 anon=6 dirty=6 N0=3 N3=3 kernelpagesize_kB=4", "8000 default",
                             "9000 bind:1 file=/huge huge N1=1 kernelpagesize_kB=2048"})
        numa_maps.take(line, [&](Address start, Node node, Bytes bytes) { found.emplace_back(start, node, bytes); });
    using testing::FieldsAre;
    EXPECT_THAT(found, testing::ElementsAre(FieldsAre(0x7f00, 0, 8 * kKiB), FieldsAre(0x7f00, 3, 12 * kKiB),
                                            FieldsAre(0x9000, 1, 2 * kMiB)));
}

}  // namespace
}  // namespace memplace
