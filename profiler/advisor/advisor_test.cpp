#include "profiler/advisor/advisor.h"

#include <gmock/gmock.h>

#include "policy/config/policy.h"
#include "policy/match/function_name.h"
#include "profiler/advisor/test_support.h"

namespace memplace::advisor {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(Advise, NamesWhatMattersWithItsEvidence) {
    EXPECT_THAT(outline(simulation()),
                ElementsAre("fields: pool", "filter exchange: pool", "particles: pool", ": pool"));
    EXPECT_EQ(rules_for(simulation()).at(2).min_size, 16 * kKiB);
    EXPECT_THAT(advise(simulation().model(), machine_with(), Rules::kForEachObject),
                HasSubstr("# Long-lived: 1,500 blocks of 44.0 KiB"));
}

TEST(Advise, WritesOnlyRulesThatChangeSomething) {
    const auto names = [](const MadeUpProfile& made, const Target& target) {
        std::vector<std::string> found;
        for (const config::Rule& rule : config::parse_policy(advise(made.model(), target), "").rules)
            found.push_back(rule.name);
        return found;
    };
    MadeUpProfile made = simulation();
    EXPECT_THAT(names(made, machine_with()), ElementsAre("large blocks"));
    EXPECT_THAT(advise(made.model(), machine_with()), HasSubstr("# - The temporaries of filter, exchange: 150 blocks"));
    EXPECT_THAT(names(made, machine_with({{Tier::kDram, kGiB}, {Tier::kPm, kTiB}})), testing::Contains("temporaries"));
    made.allocate({"tiles", "main#6"}, {{2000, 20 * kKiB}});
    EXPECT_THAT(names(made, machine_with()), ElementsAre("tiles", "large blocks"));
}

TEST(Advise, EndsWithTheBuiltInRule) {
    const config::Rule builtin = config::parse_policy(config::kBuiltinPolicy, "").rules.at(0);
    const config::Rule last = rules_for(simulation()).back();
    EXPECT_EQ(std::tie(last.name, last.min_size, last.max_size, last.place, last.huge_pages),
              std::tie(builtin.name, builtin.min_size, builtin.max_size, builtin.place, builtin.huge_pages));
}

TEST(Advise, WritesNoRuleThatWouldNeverMatch) {
    MadeUpProfile made;
    made.allocate({"small"}, {{10, 100}});
    EXPECT_THAT(outline(made), IsEmpty());
    made.allocate({"fields"}, {kFields});
    EXPECT_THAT(outline(made), ElementsAre("fields: pool"));
}

TEST(Advise, PutsACalleeBeforeItsCaller) {
    MadeUpProfile made;
    made.allocate({"main#1"}, {{20, 10 * kMiB}});
    made.allocate({"fields", "main#2"}, {kFields});
    EXPECT_THAT(outline(made), ElementsAre("fields: pool", "main: pool"));
}

TEST(Advise, TellsTheObjectsOfOneFunctionApartBySize) {
    MadeUpProfile made;
    made.allocate({"main#1"}, {{1, 100 * kMiB}});
    made.allocate({"main#2"}, {kScratch});
    const std::vector<config::Rule> rules = rules_for(made);
    ASSERT_EQ(rules.size(), 2);
    EXPECT_EQ(rules[0].min_size, 64 * kMiB);
    EXPECT_EQ(rules[1].name, "temporaries");
}

TEST(Advise, OrByLifetime) {
    MadeUpProfile made;
    made.allocate({"main#1"}, {{10, kScratch.size}});
    made.allocate({"main#2"}, {kScratch});
    const std::vector<config::Rule> rules = rules_for(made);
    ASSERT_EQ(rules.size(), 2);
    EXPECT_EQ(rules[0].lifetime, plan::Lifetime::kShort);
    EXPECT_EQ(rules[1].name, "main");
}

TEST(Advise, TheEarlierCopiesOfAGrowingArrayAreNoTemporaries) {
    MadeUpProfile made;
    made.allocate({"grow", "setup#1"}, {{1, 10 * kMiB, 1}, {1, 20 * kMiB, 1}, {1, 25 * kMiB, 1}, {1, 30 * kMiB, 1}});
    made.allocate({"grow", "setup#3"}, {{1, 35 * kMiB, 1}});
    made.allocate({"grow", "setup#2"}, {{1, 40 * kMiB}});
    const std::vector<config::Rule> rules = rules_for(made);
    ASSERT_EQ(rules.size(), 1);
    EXPECT_EQ(rules[0].name, "grow");
    EXPECT_EQ(rules[0].min_size, 32 * kKiB);
}

TEST(Advise, SaysWhatElseARuleTakes) {
    MadeUpProfile made = simulation();
    made.allocate({"helper", "particles#2", "main#2"}, {{500, 44 * kKiB, 1, 1}});
    EXPECT_THAT(outline(made), testing::Contains("particles: pool"));
    EXPECT_THAT(advise(made.model(), machine_with(), Rules::kForEachObject), HasSubstr("21.5 MiB"));
}

TEST(Advise, LeavesAloneBlocksThatWouldCostTooMuchToLookUp) {
    MadeUpProfile made;
    made.allocate({"tables", "main#1"}, {{20'000, 4 * kKiB}});
    EXPECT_THAT(outline(made), ElementsAre("tables: pool"));
    made.allocate({"strings", "main#2"}, {{10'000'000, 4 * kKiB, 100, 1}});
    EXPECT_THAT(outline(made), IsEmpty());
}

TEST(Advise, SelectsBySiteOnlyWithoutAName) {
    MadeUpProfile made;
    const SiteId id = made.allocate({"?"}, {kFields});
    const config::Rule rule = rules_for(made).at(0);
    EXPECT_THAT(rule.sites, ElementsAre(id));
    EXPECT_THAT(rule.functions, IsEmpty());
    // The ids of a binary that is gone would match nothing.
    EXPECT_THAT(advise(analysis::build_model(made.profile), machine_with(), Rules::kForEachObject),
                testing::Not(HasSubstr("site =")));
}

TEST(Advise, NamesStayText) {
    for (const std::string name : {"Matrix::operator*", "F::operator()", "a\"b\\c?", "line\nbreak\xff", "größe",
                                   "julia_next+1", "run(fast)", "lib`solve", "two words"}) {
        MadeUpProfile made;
        made.start().command = "app\n[[rule]]\xff";
        made.allocate({name}, {kFields});
        const std::vector<config::Rule> rules = rules_for(made);
        ASSERT_EQ(rules.size(), 1);
        EXPECT_TRUE(match::FunctionName(name).matches(rules[0].functions.at(0))) << name;
        EXPECT_FALSE(match::FunctionName(name + "=").matches(rules[0].functions[0])) << name;
    }
}

TEST(Advise, AsksForNoHugePagesWhereThereAreNone) {
    Target target = machine_with();
    target.huge_pages = false;
    EXPECT_EQ(rules_for(simulation(), target).at(0).huge_pages, plan::HugePages::kAsSystem);
}

}  // namespace
}  // namespace memplace::advisor
