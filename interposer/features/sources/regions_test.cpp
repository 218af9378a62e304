#include "interposer/features/sources/regions.h"

#include <gtest/gtest.h>

#include <random>
#include <vector>

namespace memplace::sources {
namespace {

constexpr Address kPage = 4096;
const auto kAnyRegion = [](const Region& /*region*/, bool& is_wanted) { is_wanted = true; };

/// The model has the number of the region that holds each page, or 0.
TEST(Regions, AgreeWithAModelAndWithTheIndex) {
    object::Index& index = *object::Index::of_process();
    Regions regions;
    std::vector<Address> model(2000);
    std::mt19937_64 random(1);
    for (Address number = 1; number < 20'000; ++number) {
        const Address first = 1 + random() % 1800;
        const Range range{first * kPage, (first + 1 + random() % (number % 50 == 0 ? 190 : 8)) * kPage};
        while (const std::optional<Region> part = regions.take(range, kAnyRegion)) {
            ASSERT_EQ(part->object.entry->range, part->object.range);
            ASSERT_TRUE(range.begin <= part->object.range.begin && part->object.range.end <= range.end);
            for (Address page = part->object.range.begin; page < part->object.range.end; page += kPage)
                ASSERT_EQ(std::exchange(model[page / kPage], 0), part->origin);
            index.remove(*part->object.entry);
        }
        for (Address page = range.begin; page < range.end; page += kPage) ASSERT_EQ(model[page / kPage], 0U);
        if (random() % 3 == 0) continue;
        Region region{.object = {.range = range, .source = object::Source::kMmap}, .origin = number};
        region.object.entry = index.insert(region.object);
        ASSERT_TRUE(regions.add(region));
        std::fill_n(&model[first], range.size() / kPage, number);
    }
    Bytes listed = 0;
    index.for_each_beyond_heap([&](const object::Object& object) { listed += object.range.size(); });
    EXPECT_EQ(listed / kPage, model.size() - static_cast<std::size_t>(std::ranges::count(model, 0)));
    for (Address page = 0; page < model.size(); ++page)
        ASSERT_EQ(regions.first_in({page * kPage, page * kPage + 1}).value_or(Region{}).origin, model[page]);
}

TEST(Regions, LeaveWholeWhatTheFilterPassesOver) {
    Regions regions;
    regions.add({.object = {.range = {kGiB, 2 * kGiB}}});
    regions.add({.object = {.range = {2 * kGiB, 3 * kGiB}, .access = object::Access::kNone}});
    const Range across{2 * kGiB - kMiB, 2 * kGiB + kMiB};
    const auto reserved = [](const Region& region, bool& is_wanted) { is_wanted = region.is_reserved(); };
    EXPECT_EQ(regions.take(across, reserved).value().object.range, (Range{2 * kGiB, across.end}));
    EXPECT_FALSE(regions.take(across, reserved));
    EXPECT_EQ(regions.first_in(across).value().object.range, (Range{kGiB, 2 * kGiB}));
}

}  // namespace
}  // namespace memplace::sources
