#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <array>
#include <cstring>
#include <memory>
#include <random>
#include <vector>

#include "interposer/api/include/memplace/stage.h"

namespace {

using testing::HasSubstr;
using Stage = std::unique_ptr<memplace_stage, decltype(&memplace_stage_destroy)>;

Stage new_stage(std::size_t batch_bytes, int helpers) {
    memplace_stage* stage = nullptr;
    EXPECT_EQ(memplace_stage_create(batch_bytes, helpers, MEMPLACE_STAGE_LOCAL_NODE, &stage), MEMPLACE_STAGE_OK);
    return {stage, memplace_stage_destroy};
}

TEST(Stage, RandomOverlappingBatchesGiveWhatWorkingInPlaceGives) {
    constexpr std::size_t kHalf = 3 << 20;
    for (const int helpers : {0, 1, 3}) {
        std::mt19937 random(static_cast<unsigned>(helpers));
        std::vector<char> home(2 * kHalf);
        std::vector<char> in_place = home;
        const Stage stage = new_stage(2 * kHalf, helpers);
        for (int round = 0; round < 30; ++round) {
            std::vector<std::array<memplace_stage_part, 2>> batches(1 + random() % 8);
            for (auto& parts : batches) {
                for (std::size_t half = 0; half < parts.size(); ++half) {
                    const std::size_t size = random() % (kHalf >> random() % 12);
                    parts[half] = {&home[half * kHalf + random() % (kHalf - size)], size,
                                   static_cast<int>(1 + random() % 3)};
                }
                ASSERT_EQ(memplace_stage_add(stage.get(), parts.data(), parts.size()), MEMPLACE_STAGE_OK);
            }
            batches.resize(round % 3 == 0 ? batches.size() / 2 : batches.size());  // the rest is dropped
            for (const auto& parts : batches) {
                std::array<void*, 2> copies{};
                ASSERT_EQ(memplace_stage_next(stage.get(), copies.data()), MEMPLACE_STAGE_OK);
                for (std::size_t half = 0; half < parts.size(); ++half) {
                    const auto [data, size, access] = parts[half];
                    char* twin = in_place.data() + (static_cast<char*>(data) - home.data());
                    ASSERT_TRUE(access == MEMPLACE_STAGE_WRITE || std::memcmp(copies[half], twin, size) == 0);
                    const std::size_t changed = access == MEMPLACE_STAGE_UPDATE ? size / 3 : size;
                    const auto value = static_cast<int>(random() % 256);
                    std::memset(copies[half], value, changed);  // in a part that is only read, this is lost
                    if (access != MEMPLACE_STAGE_READ) std::memset(twin, value, changed);
                }
            }
            ASSERT_EQ(memplace_stage_finish(stage.get()), MEMPLACE_STAGE_OK);
            ASSERT_EQ(std::memcmp(home.data(), in_place.data(), home.size()), 0)
                << helpers << " helpers, round " << round;
        }
    }
}

TEST(Stage, NeverWritesWhatHasNotChanged) {
    constexpr std::size_t kPart = 1 << 16;
    auto* home =
        static_cast<char*>(mmap(nullptr, 2 * kPart, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    ASSERT_EQ(mprotect(home + kPart, kPart, PROT_READ), 0);
    const Stage stage = new_stage(2 * kPart, 1);
    const memplace_stage_part part{home, 2 * kPart, MEMPLACE_STAGE_UPDATE};
    void* copy = nullptr;
    ASSERT_EQ(memplace_stage_add(stage.get(), &part, 1), MEMPLACE_STAGE_OK);
    ASSERT_EQ(memplace_stage_next(stage.get(), &copy), MEMPLACE_STAGE_OK);
    static_cast<char*>(copy)[1000] = 'x';
    ASSERT_EQ(memplace_stage_finish(stage.get()), MEMPLACE_STAGE_OK);

    memplace_stage_counts counts{};
    ASSERT_EQ(memplace_stage_get_counts(stage.get(), &counts), MEMPLACE_STAGE_OK);
    EXPECT_EQ(home[1000], 'x');
    EXPECT_EQ(counts.bytes_in, 2 * kPart);
    EXPECT_EQ(counts.bytes_out, 64U);
    munmap(home, 2 * kPart);
}

TEST(Stage, NamesEachMistake) {
    const auto expect = [](int status, int expected, const char* cause) {
        EXPECT_EQ(status, expected);
        EXPECT_THAT(memplace_stage_error(), HasSubstr(cause));
    };
    memplace_stage* none = nullptr;
    expect(memplace_stage_create(0, 1, -1, &none), MEMPLACE_STAGE_BAD_ARGUMENT, "batch_bytes");
    expect(memplace_stage_create(64, -1, -1, &none), MEMPLACE_STAGE_BAD_ARGUMENT, "helpers");
    expect(memplace_stage_create(64, 1, -2, &none), MEMPLACE_STAGE_BAD_ARGUMENT, "node");
    expect(memplace_stage_create(64, 1, 1000, &none), MEMPLACE_STAGE_NO_RESOURCES, "node 1000");
    expect(memplace_stage_finish(none), MEMPLACE_STAGE_BAD_ARGUMENT, "NULL");

    const Stage stage = new_stage(100, 1);
    std::array<char, 200> home{};
    const auto add = [&](const std::vector<memplace_stage_part>& parts) {
        return memplace_stage_add(stage.get(), parts.data(), parts.size());
    };
    expect(add({}), MEMPLACE_STAGE_BAD_ARGUMENT, "from 1 to 256 parts");
    expect(add({{home.data(), 10, 0}}), MEMPLACE_STAGE_BAD_ARGUMENT, "part 0 has the unknown access 0");
    expect(add({{nullptr, 10, MEMPLACE_STAGE_READ}}), MEMPLACE_STAGE_BAD_ARGUMENT, "part 0 has no data");
    expect(add({{home.data(), 60, MEMPLACE_STAGE_READ}, {&home[100], 41, MEMPLACE_STAGE_READ}}),
           MEMPLACE_STAGE_TOO_LARGE, "100 bytes");
    expect(add({{home.data(), 10, MEMPLACE_STAGE_READ}, {&home[9], 10, MEMPLACE_STAGE_UPDATE}}),
           MEMPLACE_STAGE_BAD_ARGUMENT, "part 1 overlaps part 0");
    void* copy = nullptr;
    expect(memplace_stage_next(stage.get(), &copy), MEMPLACE_STAGE_OUT_OF_ORDER, "no batch is queued");
}

}  // namespace
