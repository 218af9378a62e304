#include "interposer/features/replica/steer/explored.h"

#include <gtest/gtest.h>

namespace memplace::steer {
namespace {

TEST(Explored, APlaceIsKnownAfterSomeBurstsUntilItIsForgotten) {
    constexpr Address kLoop = 0x401000;
    Explored explored;
    explored.note_burst_at(kLoop);
    EXPECT_FALSE(explored.has(kLoop));
    for (Address burst = 0; burst < 255; ++burst) explored.note_burst_at(kLoop + burst % 64);
    EXPECT_TRUE(explored.has(kLoop));
    EXPECT_FALSE(explored.has(kLoop + 64));
    explored.forget();
    EXPECT_FALSE(explored.has(kLoop));
}

}  // namespace
}  // namespace memplace::steer
