#include "policy/base/text.h"

#include <gmock/gmock.h>

#include "policy/base/error.h"

namespace memplace {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Sizes, AreReadAsPeopleTypeThem) {
    EXPECT_EQ(parse_bytes("4096"), 4096);
    EXPECT_EQ(parse_bytes("64 KiB"), 65'536);
    EXPECT_EQ(parse_bytes(" 1.5 mib "), 1'572'864);
    EXPECT_EQ(parse_bytes("1M"), 1'048'576);
    EXPECT_EQ(parse_bytes("1_048_576"), 1'048'576);
    EXPECT_EQ(parse_bytes("2 GB"), 2'000'000'000);
    EXPECT_EQ(parse_bytes("8\u00a0KiB"), 8192);
}

TEST(Sizes, ErrorsNameTheCause) {
    const std::map<std::string, std::string> causes{
        {"-1 KiB", "negative"},       {"1,5 MiB", "comma"},          {"3 KiBs", "did you mean \"KiB\""},
        {"inf", "expected a number"}, {"", "expected a number"},     {"1e30", "too large"},
        {"MiB", "expected a number"}, {"1.2.3 MiB", "unknown unit"}, {"64.000", "without a point"},
        {"1e999", "too large"},
    };
    for (const auto& entry : causes) {
        EXPECT_THAT([&] { parse_bytes(entry.first); }, ThrowsMessage<InputError>(HasSubstr(entry.second)));
    }
}

TEST(Sizes, AreWrittenWithThreeDigits) {
    EXPECT_EQ(format_bytes(1023), "1023 B");
    EXPECT_EQ(format_bytes(1536), "1.50 KiB");
    EXPECT_EQ(format_bytes(48 * kGiB), "48.0 GiB");
}

TEST(Durations, NeedAUnit) {
    EXPECT_EQ(parse_duration("250 ms"), 250 * kMillisecond);
    EXPECT_EQ(parse_duration("1.5min"), 90 * kSecond);
    EXPECT_THAT([] { parse_duration("5"); }, ThrowsMessage<InputError>(HasSubstr("needs a unit")));
}

TEST(Lists, GoBothWays) {
    EXPECT_THAT(parse_intervals("0-3, 8"), ElementsAre(Interval{0, 3}, Interval{8, 8}));
    EXPECT_EQ(format_nodes({0, 1, 2, 63, 64, 1023}), "0-2,63-64,1023");
    for (const char* bad : {"", "1,", "3-1", "1-2-3", "x", "-1"}) EXPECT_THROW(parse_intervals(bad), InputError) << bad;
}

TEST(SiteIds, GoBothWays) {
    EXPECT_EQ(format_site_id(parse_site_id("00F1a2b3c4d5e6f7")), "00f1a2b3c4d5e6f7");
    EXPECT_THROW(parse_site_id("f1a2"), InputError);
}

}  // namespace
}  // namespace memplace
