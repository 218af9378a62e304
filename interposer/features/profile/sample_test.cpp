#include <gtest/gtest.h>
#include <unistd.h>

#include <cstring>
#include <random>

#include "interposer/features/profile/object_index.h"
#include "interposer/features/profile/sharing.h"
#include "interposer/os/memory.h"

namespace memplace::sample {
namespace {

TEST(ObjectIndex, FindsEachByteOfBlocksOfAnySizeAndNoOther) {
    record::ObjectIndex index;
    std::mt19937_64 random(1);
    std::vector<record::Object*> objects;
    for (Address next = kGiB; objects.size() < 5000;) {
        const Range range{next, next + 1 + random() % (Bytes{1} << random() % 32)};
        objects.push_back(index.insert({.range = range}));
        next = range.end + 16;
    }
    for (record::Object* object : objects) {
        const Range range = object->range;
        for (const Address inside : {range.begin, range.begin + random() % range.size(), range.end - 1})
            ASSERT_EQ(index.find(inside).value().range, range);
        ASSERT_FALSE(index.find(range.end));
        index.remove(*object);
        ASSERT_FALSE(index.find(range.begin));
    }
}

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
