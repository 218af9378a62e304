#include "interposer/features/replica/steer/layout.h"

#include <gtest/gtest.h>

namespace memplace::steer {
namespace {

TEST(Layout, NoAddressOutsideTheOriginalsLeadsToAnythingAccessible) {
    for (unsigned copies = 1; copies <= kMostCopies; ++copies) {
        const Layout layout(copies);
        const auto [guard, rest] = layout.reserved();
        for (unsigned copy = 0; copy < copies; ++copy) {
            const Address distance = layout.distance(copy);
            EXPECT_GE(distance, rest.begin) << "the lowest address leads into the reservation";
            EXPECT_LE(guard.begin + distance, layout.all_copies().begin) << "low addresses end short of the copies";
            EXPECT_GE(rest.end + distance, Layout::kEndOfAddresses) << "high addresses lead past the end";
        }
        EXPECT_LE(layout.all_copies().end, rest.end);
    }
}

TEST(Layout, CopiesLieSideBySide) {
    for (unsigned copies = 1; copies <= kMostCopies; ++copies) {
        const Layout layout(copies);
        EXPECT_GE(layout.originals().size(), 32 * kGiB);
        EXPECT_EQ(layout.all_copies().size(), copies * layout.originals().size());
        EXPECT_TRUE(layout.is_distance(layout.distance(copies - 1)));
        EXPECT_FALSE(layout.is_distance(layout.distance(copies)));
        EXPECT_FALSE(layout.is_distance(layout.distance(0) + 8));
    }
}

}  // namespace
}  // namespace memplace::steer
