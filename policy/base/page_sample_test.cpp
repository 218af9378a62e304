#include "policy/base/page_sample.h"

#include <gtest/gtest.h>

#include <map>

namespace memplace {
namespace {

TEST(PageSample, SeesInterleavedSparseAndSmallMappingsAtAFixedCost) {
    constexpr Bytes kPage = 4 * kKiB;
    constexpr Range kInterleaved{kTiB, kTiB + 512 * kGiB};
    constexpr Range kSparse{2 * kTiB, 2 * kTiB + 64 * kGiB};
    constexpr Range kSmall{3 * kTiB, 3 * kTiB + kMiB};
    const auto node_of = [&](Address address) {
        if (kInterleaved.contains(address)) return static_cast<int>(address / kPage % 2);
        if (kSparse.contains(address)) return address / kPage % 8 == 0 ? 2 : -ENOENT;
        return 3;
    };
    std::size_t asked = 0;
    std::map<Node, double> found;
    EXPECT_TRUE(sample_pages(
        kPage, [&](const auto& visit) { std::ranges::for_each(std::array{kInterleaved, kSparse, kSmall}, visit); },
        [&](std::span<const Address> pages, std::span<int> nodes) {
            asked += pages.size();
            std::ranges::transform(pages, nodes.begin(), node_of);
            return true;
        },
        [&](Address, Node node, Bytes bytes) { found[node] += static_cast<double>(bytes) / kMiB; }));
    EXPECT_LE(asked, 1U << 16);
    EXPECT_NEAR(found[0], 256 * 1024, 5 * 1024);
    EXPECT_EQ(found[0] + found[1], 512 * 1024);
    EXPECT_NEAR(found[2], 8 * 1024, 640);
    EXPECT_EQ(found[3], 1);
}

}  // namespace
}  // namespace memplace
