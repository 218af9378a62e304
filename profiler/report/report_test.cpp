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

analysis::Model run_with(Bytes mesh, const std::string& other) {
    analysis::MadeUpProfile made;
    made.allocate({other, "main#2"}, {{1, kMiB}});
    made.allocate({"mesh", "main#1"}, {{2, mesh}});
    made.allocate({"log", "main#3"}, {{1, kKiB}});
    return made.model();
}

TEST(Diff, GoesByNamesAndPutsTheLargestChangeFirst) {
    const analysis::Model before = run_with(10 * kMiB, "old");
    const analysis::Model after = run_with(4 * kMiB, "young");
    EXPECT_THAT(text_report(after, {&before}), HasSubstr(R"(
    Peak     Change  Allocated     Change  Blocks  Change  Function
9.00 MiB  -12.0 MiB   9.00 MiB  -12.0 MiB       4       0  (the whole heap)
8.00 MiB  -12.0 MiB   8.00 MiB  -12.0 MiB       2       0  mesh
     0 B  -1.00 MiB        0 B  -1.00 MiB       0      -1  old (gone)
1.00 MiB  +1.00 MiB   1.00 MiB  +1.00 MiB       1      +1  young (new)

)"));
    EXPECT_THAT(text_report(after, {&after}), HasSubstr("No function has changed."));
    EXPECT_THAT(folded_report(after, {&before}), HasSubstr("main;mesh 20971520 8388608\nmain;old 1048576 0\n"));
    EXPECT_THAT(csv_report(after, {&before}), HasSubstr("\"mesh\",changed,2,2,0,20971520,8388608,-12582912,"));
}

TEST(Reports, NamesStayText) {
    for (const std::string start : {"=", "+", "-", "@", " ="}) {
        EXPECT_THAT(csv_report(run_with(kMiB, start + "f(\"a\",b)")), HasSubstr(",\"'" + start + "f(\"\"a\"\",b)\","));
    }
    const analysis::Model model = run_with(kMiB, "</script><!--;\n{{report}}");
    EXPECT_THAT(folded_report(model), HasSubstr("main;</script><!--:?{{report}} 1048576\n"));
    EXPECT_THAT(html_report(model), Not(HasSubstr("<!--")));
}

TEST(TextReport, HasThePapersFigureAndTables) {
    analysis::Model model = run_with(kMiB, "f");
    model.iterations = {.found_by = analysis::FoundBy::kFunction, .count = 25, .typical = kSecond, .function = "step"};
    for (std::uint64_t i = 1; i <= 24; ++i)
        model.iterations.rows.push_back({i, 1, 0, kSecond, i < 3 ? 300.0 : 100, 90});
    model.sizes = {
        {{0, {3 * kMiB, kMiB}}, {kMiB}, {2 * kMiB, {}, {kGiB, kGiB}}}, {3 * kMiB, kMiB}, {kGiB, kGiB}, 1000, 0.927};
    model.phases = {analysis::FoundBy::kMarks, {{"push", 18, 0.75, kGiB}, {"other", 6, 0.25}}};
    const std::string text = text_report(model);
    EXPECT_THAT(text, HasSubstr("25 iterations of 1.00 s, by the calls of step"));
    EXPECT_THAT(text, HasSubstr(R"(
  Iteration    Time  Frees  Allocations
        1-2  1.00 s     90          300  ##############################
        3-4  1.00 s     90          100  ##########
)"));
    EXPECT_THAT(text, HasSubstr(R"(93% of the blocks are short-lived
                  Short-lived             Long-lived
      Block size  accumulated      peak  accumulated      peak
     under 1 MiB     3.00 MiB  1.00 MiB            0         0
      1 to 2 MiB            0         0            0         0
  2 MiB and more            0         0     1.00 GiB  1.00 GiB
)"));
    EXPECT_THAT(text, HasSubstr("  18.0 s    75%  1.00 GiB/s  push\n"));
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
        for (int i = 0; i < 3; ++i) content[random() % content.size()] = static_cast<char>(random());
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
        if (round % 32 == 0) {
            for (const auto write : {html_report, csv_report, pprof_report}) EXPECT_NE(write(model, {&model}), "");
        }
        ++reported;
    }
    EXPECT_GT(reported, 100);
}

}  // namespace
}  // namespace memplace::report
