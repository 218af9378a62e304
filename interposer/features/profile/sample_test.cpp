#include <gtest/gtest.h>
#include <unistd.h>

#include <cstring>
#include <memory>

#include "interposer/features/profile/sharing.h"
#include "interposer/os/memory.h"

namespace memplace::sample {
namespace {

TEST(WrittenLines, SharingIsFalseOnlyWhileTheBytesDiffer) {
    const auto lines = std::make_unique<WrittenLines>();
    const auto take_turns = [&](Address one, Address other) {
        for (int turn = 0; turn < 10; ++turn) {
            lines->is_falsely_shared(one, 8, 0);
            lines->is_falsely_shared(other, 8, 1);
        }
        return lines->is_falsely_shared(one, 8, 0);
    };
    EXPECT_TRUE(take_turns(0x1000, 0x1008));
    EXPECT_FALSE(take_turns(0x2000, 0x2004));
    EXPECT_FALSE(take_turns(0x3038, 0x3040));
}

}  // namespace
}  // namespace memplace::sample
