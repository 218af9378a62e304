#include "interposer/object/index.h"

#include <gtest/gtest.h>
#include <pthread.h>

#include <csignal>
#include <random>
#include <set>
#include <thread>
#include <vector>

namespace memplace::object {
namespace {

Range range_at(const Index& index, Address address, Level level = Level::kPages) {
    return index.find(level, address).value_or(Object{}).range;
}

TEST(ObjectIndex, FindsEachByteOfObjectsOfAnySizeAndNoOther) {
    Index index;
    std::mt19937_64 random(1);
    std::vector<Object*> objects;
    for (Address next = 16; objects.size() < 5000;) {
        const Range range{next, next + 1 + random() % (Bytes{1} << random() % 32)};
        objects.push_back(index.insert({.range = range}));
        next = range.end + 16;
    }
    EXPECT_FALSE(index.find(Level::kPages, ~Address{0}));
    for (Object* object : objects) {
        const Range range = object->range;
        for (const Address inside : {range.begin, range.begin + random() % range.size(), range.end - 1})
            ASSERT_EQ(range_at(index, inside), range);
        ASSERT_FALSE(index.find(Level::kPages, range.end));
        index.remove(*object);
        ASSERT_FALSE(index.find(Level::kPages, range.begin));
    }
}

TEST(ObjectIndex, TellsABlockFromThePagesAroundIt) {
    Index index;
    const Range pages{kGiB, kGiB + kMiB};
    const Range block{pages.begin + 64, pages.end - 64};
    index.insert({.range = pages});
    index.insert({.range = block, .level = Level::kBlock});
    EXPECT_EQ(range_at(index, block.begin), pages);
    EXPECT_EQ(range_at(index, block.begin, Level::kBlock), block);
    EXPECT_FALSE(index.find(Level::kBlock, pages.begin));
}

TEST(ObjectIndex, ListsWhatOverlapsARange) {
    Index index;
    for (Address begin = 4 * kKiB; begin <= kGiB; begin *= 2) index.insert({.range = {begin, 2 * begin}});
    std::set<Address> found;
    index.for_each(Level::kPages, {2 * kMiB - 1, 8 * kMiB}, [&](const Object& one) { found.insert(one.range.begin); });
    EXPECT_EQ(found, (std::set<Address>{kMiB, 2 * kMiB, 4 * kMiB}));
}

TEST(ObjectIndex, ListsAVastObjectWithoutVisitingEachCellOfTheSmallOnes) {
    Index index;
    const Range vast{kTiB, 4096 * kTiB};
    index.insert({.range = {kGiB, kGiB + 64}});
    index.insert({.range = vast});
    std::vector<Range> found;
    index.for_each(Level::kPages, {vast.begin + 8, vast.end}, [&](const Object& one) { found.push_back(one.range); });
    EXPECT_EQ(found, std::vector{vast});
}

TEST(ObjectIndex, FollowsAnObjectThatGrowsAndShrinks) {
    Index index;
    Object& object = *index.insert({.range = {kTiB, kTiB + 4 * kKiB}});
    index.resize(object, kTiB + kGiB);
    EXPECT_EQ(range_at(index, kTiB + kGiB - 1), (Range{kTiB, kTiB + kGiB}));
    index.resize(object, kTiB + kMiB);
    EXPECT_EQ(range_at(index, kTiB), (Range{kTiB, kTiB + kMiB}));
    EXPECT_FALSE(index.find(Level::kPages, kTiB + kMiB));
    index.remove(object);
    EXPECT_FALSE(index.find(Level::kPages, kTiB));
}

TEST(ObjectIndex, KeepsBothSidesOfAHoleInAMapping) {
    Index index;
    const site::Site site;
    const plan::Placement place{};
    index.insert({.range = {kGiB, 4 * kGiB}, .source = Source::kMmap, .site = &site, .rule = 3});
    Object& hole = *index.split(*index.find(Level::kPages, 2 * kGiB).value().entry, 2 * kGiB);
    index.split(hole, 3 * kGiB)->place = &place;
    index.remove(hole);

    EXPECT_FALSE(index.find(Level::kPages, 2 * kGiB));
    for (const Address begin : {kGiB, 3 * kGiB}) {
        const Object side = index.find(Level::kPages, begin).value();
        EXPECT_EQ(side.range, (Range{begin, begin + kGiB}));
        EXPECT_TRUE(side.source == Source::kMmap && side.site == &site && side.rule == 3U);
        EXPECT_EQ(side.place, begin == kGiB ? nullptr : &place);
    }
}

/// Replication loses the kernel's writes if it misses a block. The neighbours here share the object's chain.
TEST(ObjectIndex, NeverMissesAnObjectWhileItsNeighboursComeAndGo) {
    static Index index;
    static std::atomic<int> misses;
    static std::atomic<int> signals;
    static constexpr Range kStays{kGiB, kGiB + 16};
    index.insert({.range = kStays});
    const auto before = std::signal(SIGUSR1, [](int) {
        if (range_at(index, kStays.begin) != kStays) ++misses;
        ++signals;
    });
    std::jthread writer([](const std::stop_token& stop) {
        for (Address turn = 0; !stop.stop_requested(); ++turn) {
            const Address begin = kStays.end + turn % 2 * 64 * 256;  // each second one in another chain of the shard
            index.remove(*index.insert({.range = {begin, begin + 16}}));
        }
    });
    for (int look = 0; look < 500'000 || signals == 0; ++look) {
        if (range_at(index, kStays.begin) != kStays) ++misses;
        if (look % 1000 == 0) pthread_kill(writer.native_handle(), SIGUSR1);
    }
    writer.request_stop();
    writer.join();
    std::signal(SIGUSR1, before);
    EXPECT_EQ(misses, 0);
}

}  // namespace
}  // namespace memplace::object
