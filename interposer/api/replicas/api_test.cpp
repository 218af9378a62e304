#include <gmock/gmock.h>

#include <cstring>
#include <numeric>

#include "interposer/api/include/memplace/replicas.h"

namespace {

using testing::HasSubstr;

TEST(ReplicaSet, HoldsTheDataReadOnlyAndCanBeFilledAgain) {
    std::vector<int> data(1'000'000);
    const std::size_t size = data.size() * sizeof(int);
    memplace_replicaset* set = nullptr;
    ASSERT_EQ(memplace_replicaset_create(&set, size, MEMPLACE_BEST_LATENCY), MEMPLACE_REPLICAS_OK);
    EXPECT_GE(memplace_replicaset_copies(set), 1);
    for (const int first : {1, 77}) {
        std::iota(data.begin(), data.end(), first);
        ASSERT_EQ(memplace_replicaset_init(set, data.data()), MEMPLACE_REPLICAS_OK);
        EXPECT_EQ(std::memcmp(memplace_replicaset_closest(set), data.data(), size), 0);
    }
    EXPECT_DEATH(*static_cast<volatile int*>(const_cast<void*>(memplace_replicaset_closest(set))) = 0, "");
    EXPECT_EQ(memplace_replicaset_init(set, nullptr), MEMPLACE_REPLICAS_BAD_ARGUMENT);
    EXPECT_STREQ(memplace_replicas_error(), "data is null");
    memplace_replicaset_destroy(set);
}

TEST(ReplicaSet, BadRequestsAreNamed) {
    memplace_replicaset* set = nullptr;
    EXPECT_EQ(memplace_replicaset_create(&set, 1, 7), MEMPLACE_REPLICAS_BAD_ARGUMENT);
    EXPECT_THAT(memplace_replicas_error(), HasSubstr("criterion"));
    EXPECT_EQ(memplace_replicaset_create(&set, SIZE_MAX, MEMPLACE_BEST_BANDWIDTH), MEMPLACE_REPLICAS_NO_MEMORY);
    EXPECT_EQ(set, nullptr);
}

TEST(Area, DegradesWithAReasonAndKnowsItsBlocks) {
    memplace_area* area = nullptr;
    ASSERT_EQ(memplace_area_create(&area, "bind", "1023"), MEMPLACE_REPLICAS_OK);
    EXPECT_THAT(memplace_area_reason(area), HasSubstr("where the kernel puts them"));
    auto* block = static_cast<char*>(memplace_area_allocate(area, 5'000'000));
    ASSERT_NE(block, nullptr);
    EXPECT_EQ(block[4'999'999]++, 0);
    EXPECT_EQ(memplace_area_free(area, block), MEMPLACE_REPLICAS_OK);
    EXPECT_EQ(memplace_area_free(area, block), MEMPLACE_REPLICAS_BAD_ARGUMENT);
    memplace_area_destroy(area);
}

TEST(Area, BadRequestsAreNamed) {
    for (const auto& [place, nodes, cause] : std::vector<std::array<const char*, 3>>{{"pool", "", "expected one of"},
                                                                                     {"bind", "", "needs nodes"},
                                                                                     {"local", "0", "takes no nodes"},
                                                                                     {"bind", "0-5000", "no node 5000"},
                                                                                     {"bind", "fast", "fast"}}) {
        memplace_area* area = nullptr;
        EXPECT_EQ(memplace_area_create(&area, place, nodes), MEMPLACE_REPLICAS_BAD_ARGUMENT);
        EXPECT_THAT(memplace_replicas_error(), HasSubstr(cause));
    }
}

}  // namespace
