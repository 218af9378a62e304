#include "profiler/report/rows.h"

#include <gmock/gmock.h>

#include "profiler/analysis/iteration_hints.h"
#include "profiler/analysis/made_up_profile.h"
#include "profiler/report/report.h"

namespace memplace::report {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> labels_by(const analysis::Model& model, std::optional<By> by) {
    std::vector<std::string> labels;
    for (const analysis::Group& row : rows_of({model, by}, {}).shown) labels.push_back(row.label);
    return labels;
}

TEST(Rows, SitesOfOneLineShowTheFirstCallerInWhichTheyDiffer) {
    analysis::MadeUpProfile made;
    made.allocate({"big_grow", "resize", "read", "main#1"}, {{1, 3 * kMiB}});
    made.allocate({"big_grow", "resize", "sort", "main#2"}, {{1, 2 * kMiB}});
    made.allocate({"other", "main#3"}, {{1, kMiB}});
    EXPECT_THAT(
        labels_by(made.model(), By::kSite),
        ElementsAre("big_grow (app+0x0) < read (app+0x2)", "big_grow (app+0x0) < sort (app+0x4)", "other (app+0x6)"));
}

TEST(Rows, SitesThatNoLineTellsApartShowTheirIds) {
    analysis::MadeUpProfile made;
    made.allocate({"f#1"}, {{1, 2 * kMiB}});
    made.allocate({"f#2"}, {{1, kMiB}});
    analysis::Model model = made.model();
    for (analysis::Frame& frame : model.frames) frame.call.location = {"f", "/src/f.c", 7};
    EXPECT_THAT(labels_by(model, By::kLine), ElementsAre("f (f.c:7)"));
    const std::vector<std::string> labels = labels_by(model, By::kSite);
    EXPECT_THAT(labels, testing::Each(testing::MatchesRegex(R"(f \(f.c:7\) #[0-9a-f]{8})")));
    EXPECT_NE(labels.at(0), labels.at(1));
}

TEST(Rows, AVariableHasNoLine) {
    analysis::MadeUpProfile made;
    made.allocate({"/grid/"}, {{}});
    analysis::Model model = made.model();
    model.frames[0].module.clear();
    EXPECT_THAT(labels_by(model, By::kLine), ElementsAre("/grid/"));
}

TEST(Rows, GoByLineOnlyWhereOneFunctionHidesOthers) {
    analysis::MadeUpProfile made;
    made.allocate({"run#1"}, {{1, 2 * kMiB}});
    made.allocate({"run#2"}, {{1, kMiB}});
    analysis::Model model = made.model();
    EXPECT_THAT(labels_by(model, {}), ElementsAre("run"));
    model.frames[0].call.inlined = {{"std::vector::resize", "vector", 9}, {"mesh", "mesh.h", 3}};
    model.frames[1].call.inlined = {{"fields", "fields.h", 5}};
    EXPECT_THAT(labels_by(model, {}), ElementsAre("mesh (mesh.h:3)", "fields (fields.h:5)"));
}

TEST(IterationHints, ComeFromLastingAllocationsAndFromNames) {
    analysis::MadeUpProfile made;
    made.allocate({"Solver::setup", "Advance::Advance", "main#1"}, {{1, 9 * kMiB}});
    made.allocate({"refine", "main#2"}, {{9, kKiB}});
    analysis::Model model = made.model();
    model.sites[0].active_parts = 0b111;
    model.sites[1].active_parts = 0x11111110;
    const auto symbols = [](const std::string&) {
        return std::vector<std::string>{"_ZN6Solver7oneStepEv", "_ZN6Solver11getTimeStepEv", "_ZN5Other9half_stepEv",
                                        "_ZN7AdvanceC2Ev", "stepanov"};
    };
    EXPECT_THAT(likely_iteration_functions(model, symbols), ElementsAre("Solver::oneStep", "refine"));
}

TEST(HtmlReport, StaysSmallWithManySitesLongNamesAndManyRanks) {
    analysis::MadeUpProfile made;
    for (int rank = 0; rank < 1000; ++rank) made.start(rank).command = std::string(500, '<');
    for (unsigned site = 0; site < 3000; ++site)
        made.allocate({"f#" + std::to_string(site % 500), "g#" + std::to_string(site / 500)}, {{1, (site + 1) * kKiB}});
    analysis::Model model = made.model();
    for (analysis::Frame& frame : model.frames)
        frame.call.inlined = {{std::string(5000, '<'), std::string(5000, '&'), 1}};
    const std::string page = html_report(model, {&model});
    EXPECT_LT(page.size(), kLargestPage);
    EXPECT_GT(page.size(), kLargestPage / 10);
    EXPECT_THAT(page, HasSubstr(R"("peak_bytes":3072000,)"));
}

}  // namespace
}  // namespace memplace::report
