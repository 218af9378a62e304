#include "interposer/stream/copier.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

namespace memplace::stream {
namespace {

struct alignas(static_cast<std::size_t>(kLine)) Lines : std::array<std::uint8_t, 10 * kLine> {};

Lines counting_from(std::uint8_t first) {
    Lines lines;
    std::iota(lines.begin(), lines.end(), first);
    return lines;
}

TEST(Copier, CopiesExactlyItsRangeAtEveryAlignment) {
    const Lines from = counting_from(100);
    for (const Copier* copier : usable_copiers()) {
        for (const Bytes to_offset : {0U, 1U, 32U, 63U}) {
            for (const Bytes from_offset : {0U, 7U, 63U}) {
                for (Bytes size = 0; size < 5 * kLine; ++size) {
                    Lines expected = counting_from(0);
                    Lines copied = expected;
                    Lines written = expected;
                    std::copy_n(&from[from_offset], size, &expected[to_offset]);
                    copier->copy(&copied[to_offset], &from[from_offset], size);
                    ASSERT_EQ(copier->write_back(&written[to_offset], &from[from_offset], size), size);
                    ASSERT_TRUE(copied == expected && written == expected) << copier->name << ' ' << size;
                }
            }
        }
    }
}

TEST(Copier, TakesEachLineOfALongRangeOnce) {
    std::vector<std::uint32_t> from(50'000);
    std::iota(from.begin(), from.end(), 1);
    for (const Copier* copier : usable_copiers()) {
        for (std::size_t count = 8'000; count < from.size(); count += 1'001) {
            std::vector<std::uint32_t> expected(from.size());
            std::vector copied = expected;
            std::vector written = expected;
            std::copy_n(from.begin(), count, expected.begin());
            const Bytes size = count * sizeof from[0];
            copier->copy(copied.data(), from.data(), size);
            ASSERT_EQ(copier->write_back(written.data(), from.data(), size), size);
            ASSERT_TRUE(copied == expected && written == expected) << copier->name << ' ' << size;
        }
    }
}

TEST(Copier, WritesBackOnlyTheLineThatDiffers) {
    for (const Copier* copier : usable_copiers()) {
        for (Bytes changed = 0; changed < Lines().size(); ++changed) {
            Lines home = counting_from(0);
            Lines copy = home;
            copy[changed] ^= 0x80;
            ASSERT_EQ(copier->write_back(home.data(), copy.data(), home.size()), kLine) << copier->name;
            ASSERT_TRUE(home == copy) << copier->name << ' ' << changed;
        }
    }
}

}  // namespace
}  // namespace memplace::stream
