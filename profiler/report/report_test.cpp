#include "profiler/report/report.h"

#include <gmock/gmock.h>

#include <random>

#include "policy/base/error.h"
#include "policy/base/files.h"
#include "profiler/analysis/made_up_profile.h"
#include "profiler/read/parser.h"

namespace memplace::report {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(TextReport, HasARowForEachFunctionAndLifetime) {
    analysis::MadeUpProfile made;
    made.allocate({"solve#1", "main"}, {{2, kMiB}});
    made.allocate({"solve#2", "main"}, {{1, 4 * kMiB}});
    made.allocate({"solve#3", "main"}, {{3000, kKiB, 1000, 1}});
    made.allocate({"banner"}, {{1, 80}});
    EXPECT_THAT(text_report(made.model()), HasSubstr(R"(
     Peak  Allocated       Blocks  Mean size  Life   Function
 6.00 MiB   6.00 MiB            3   2.00 MiB  long   solve
 1.00 KiB   2.93 MiB        3,000   1.00 KiB  short  solve
     80 B       80 B            1       80 B         (1 other site)
)"));
}

TEST(Reports, NamesCannotSteerATerminalOrBreakTheJson) {
    analysis::MadeUpProfile made;
    made.start().command = "app \x1b[2J";
    made.allocate({"f\"\x1b\xff"}, {{}});
    EXPECT_THAT(text_report(made.model()), Not(HasSubstr("\x1b")));
    EXPECT_THAT(json_report(made.model()), HasSubstr("\"function\": \"f\\\"\\u001b\ufffd\""));
}

TEST(Reports, ADamagedFileIsRefusedOrReported) {
    const std::string sound = read_file(MEMPLACE_SOURCE_DIR "/test-apps/tests/data/profile-v1.heap");
    const auto no_names = [](const std::string&, std::uint64_t, const std::vector<Address>& offsets) {
        return std::vector<symbols::Call>(offsets.size());
    };
    std::mt19937 random(1);
    int reported = 0;
    for (int round = 0; round < 400; ++round) {
        std::string content = sound;
        for (int i = 0; i < 8; ++i) content[random() % content.size()] = static_cast<char>(random());
        read::Parser parser;
        try {
            parser.add("x.heap", content);
        } catch (const InputError& error) {
            EXPECT_THAT(error.what(), HasSubstr("x.heap"));
            continue;
        }
        const analysis::Model model = analysis::build_model(std::move(parser).finish(), no_names);
        EXPECT_THAT(text_report(model), HasSubstr("at its peak"));
        EXPECT_THAT(json_report(model), HasSubstr("\"sites\""));
        ++reported;
    }
    EXPECT_GT(reported, 100);
}

}  // namespace
}  // namespace memplace::report
