#include <gmock/gmock.h>

#include "policy/base/error.h"
#include "profiler/advisor/test_support.h"

namespace memplace::advisor {
namespace {

using testing::ElementsAre;

TEST(Tiers, KeepsTemporariesOutOfASlowTier) {
    EXPECT_THAT(outline(simulation(), machine_with({{Tier::kDram, kGiB}, {Tier::kPm, kTiB}})),
                ElementsAre("fields: pool", "filter exchange: pool in dram", "particles: pool", ": pool"));
}

TEST(Tiers, ATierThatTheHeapWouldOverflowHasABudget) {
    const auto budgets_on = [](const std::map<Tier, Bytes>& tiers) {
        const config::Budgets budgets =
            config::parse_policy(advise(simulation().model(), machine_with(tiers)), "").budgets;
        return std::pair(budgets.hbm.fraction, budgets.dram.fraction);
    };
    EXPECT_EQ(budgets_on({{Tier::kDram, 160 * kMiB}, {Tier::kPm, kTiB}}), std::pair(0.0, 0.8));
    EXPECT_EQ(budgets_on({{Tier::kDram, kTiB}, {Tier::kHbm, 64 * kMiB}}), std::pair(0.8, 0.0));
    EXPECT_EQ(budgets_on({{Tier::kDram, 160 * kMiB}}), std::pair(0.0, 0.0));
}

TEST(Tiers, GivesHbmToAllThatFitsOrElseToTemporariesFirst) {
    EXPECT_THAT(outline(simulation(), machine_with({{Tier::kDram, kTiB}, {Tier::kHbm, kGiB}})),
                testing::Each(testing::EndsWith("pool in hbm")));
    EXPECT_THAT(outline(simulation(), machine_with({{Tier::kDram, kTiB}, {Tier::kHbm, 20 * kMiB}})),
                ElementsAre("filter exchange: pool in hbm", "particles: dram", "fields: dram", ": dram"));
}

/// A program whose arrays each have a function, a size in MiB, and samples.
class Budgeting : public testing::Test {
protected:
    struct Array {
        std::string caller;
        std::uint64_t mib;
        double reads;
        double writes = 0;
    };

    void profile(const std::vector<Array>& arrays, const std::string& function = "") {
        MadeUpProfile made;
        for (const Array& array : arrays)
            made.allocate({function.empty() ? array.caller : function + '#' + array.caller, "main#1"},
                          {{1, array.mib * kMiB}});
        model = made.model();
        model.has_access = true;
        for (analysis::Site& site : model.sites) {
            const Array& array = *std::ranges::find(arrays, site.totals.largest / kMiB, &Array::mib);
            site.access.reads = array.reads;
            site.access.writes = array.writes;
            site.access.stalls = {.streamed = array.reads + array.writes, .written = array.writes};
        }
    }

    std::vector<std::string> places(const std::string& dram, const std::vector<std::string>& others = {}) {
        target.budgets = parse_budgets(dram, others);
        target.budgets.write_cost = write_cost;
        target.budgets.temporaries_first = temporaries_first;
        text = advise(model, target);
        policy = config::parse_policy(text, "advice.toml");
        std::vector<std::string> lines;
        lines.reserve(policy.rules.size());
        for (const config::Rule& rule : policy.rules) lines.push_back(rule.name + ": " + std::string(rule.place->name));
        return lines;
    }

    analysis::Model model;
    Target target = machine_with({{Tier::kDram, 64 * kGiB}, {Tier::kPm, kTiB}});
    std::optional<double> write_cost;
    bool temporaries_first = false;
    std::string text;
    config::Policy policy;
};

TEST_F(Budgeting, FillsTheBudgetByAccessesForEachByte) {
    profile({{"cold", 40, 100}, {"large", 60, 3000}, {"hot", 2, 900}});
    EXPECT_THAT(places("64M"), ElementsAre("hot: dram", "large: dram", "cold: pm", "the rest: pm"));
    EXPECT_EQ(policy.budgets.dram.bytes, 64 * kMiB);
    EXPECT_TRUE(policy.rules.back().functions.empty() && policy.rules.back().min_size == 0);
    EXPECT_THAT(places("32M"), ElementsAre("hot: dram", "large: dram", "cold: pm", "the rest: pm"));
    EXPECT_THAT(text, testing::HasSubstr("32.0 MiB, 31% of the heap: 60% (this budget)"));
    EXPECT_THAT(places("1%"), testing::Each(testing::EndsWith("dram")));
}

TEST_F(Budgeting, WeighsWritesByTheSlowTiersCost) {
    profile({{"read", 32, 2000}, {"written", 33, 0, 1000}});
    EXPECT_THAT(places("33M"), ElementsAre("written: dram", "read: pm", "the rest: pm"));
    write_cost = 1;
    EXPECT_THAT(places("32M"), ElementsAre("read: dram", "written: pm", "the rest: pm"));
}

TEST_F(Budgeting, RanksByStallsAndCountsWhatNoRuleReaches) {
    profile({{"stream", 32, 5000}, {"chase", 33, 500}, {"cached", 1, 90000}});
    model.sites[0].access.stalls = {.dependent = 40};
    model.sites[1].access.stalls = {.streamed = 40};
    model.sites[2].access.stalls = {};
    model.stalls = {.streamed = 100};
    EXPECT_THAT(places("33M"), ElementsAre("chase: dram", "stream: pm", "cached: pm", "the rest: pm"));
    EXPECT_THAT(text, testing::HasSubstr("60% (this budget)"));
    EXPECT_THAT(text, testing::HasSubstr("includes the 20%"));
}

TEST_F(Budgeting, InANearTieAFarSmallerObjectComesFirst) {
    profile({{"small", 10, 800}, {"large", 80, 8000}});
    EXPECT_THAT(places("40M"), ElementsAre("small: dram", "large: dram", "the rest: pm"));
    profile({{"small", 10, 600}, {"large", 80, 8000}});
    EXPECT_THAT(places("40M"), ElementsAre("large: dram", "small: pm", "the rest: pm"));
}

TEST_F(Budgeting, FillsHbmBeforeDram) {
    profile({{"cold", 40, 100}, {"warm", 20, 1000}, {"hot", 10, 5000}});
    EXPECT_THAT(places("", {"hbm=10M"}), ElementsAre("hot: hbm", "warm: dram", "cold: dram", "the rest: dram"));
    EXPECT_THAT(places("20M", {"hbm=10M"}), ElementsAre("hot: hbm", "warm: dram", "cold: pm", "the rest: pm"));
    EXPECT_THAT(text, testing::HasSubstr("has no hbm"));
}

TEST_F(Budgeting, TellsAHotArrayFromAColdOneOfTheSameFunction) {
    profile({{"1", 33, 50}, {"2", 34, 5000}}, "set_up");
    EXPECT_THAT(places("34M"), ElementsAre("set_up: dram", "set_up 2: pm", "the rest: pm"));
    EXPECT_THAT(policy.rules[0].sites, ElementsAre(model.sites[0].id));
}

TEST_F(Budgeting, MigratesOnlyWhereTheMovesCanBeHidden) {
    profile({{"fields", 100, 5000}, {"particles", 4000, 5000}});
    target.machine.cpus = {0, 1, 2, 3, 4, 5, 6, 7};
    EXPECT_THAT(places("400M"), ElementsAre("fields: dram", "particles: dram", "the rest: pm"));
    EXPECT_THAT(text, testing::HasSubstr("--iteration"));
    model.iterations = {.found_by = analysis::FoundBy::kFunction, .typical = 20 * kSecond, .function = "step"};
    EXPECT_THAT(places("400M"), ElementsAre("fields: dram", "particles: migrate", "the rest: dram"));
    EXPECT_EQ(policy.rules[1].budget, 100 * kMiB);
    EXPECT_EQ(policy.rules[1].huge_pages, plan::HugePages::kAsSystem);
    model.iterations.typical = kSecond / 10;
    EXPECT_THAT(places("400M"), ElementsAre("fields: dram", "particles: dram", "the rest: pm"));
    EXPECT_THAT(text, testing::HasSubstr("keep up"));
}

TEST_F(Budgeting, WithoutSamplesTemporariesComeFirstAndShareAPool) {
    model = simulation().model();
    EXPECT_THAT(places("80M"), ElementsAre("temporaries: pool", "particles: dram", "fields: pm", "the rest: pm"));
    EXPECT_THAT(text, testing::HasSubstr("nothing is predicted"));
}

TEST_F(Budgeting, RarelyUsedTemporariesComeFirstOnlyWhenAsked) {
    model = simulation().model();
    model.has_access = true;
    for (analysis::Site& site : model.sites) site.access.stalls.streamed = site.mortality.is_short() ? 1 : 5000;
    EXPECT_THAT(places("80M"), testing::Contains("temporaries: pm"));
    temporaries_first = true;
    EXPECT_EQ(places("80M").front(), "temporaries: pool");
}

TEST(Budgets, BadOnesAreNamed) {
    EXPECT_THROW(parse_budgets("much", {}), InputError);
    EXPECT_THROW(parse_budgets("1G", {"dram=2G"}), InputError);
    EXPECT_THROW(parse_budgets("", {"pm=2G"}), InputError);
    EXPECT_THROW(parse_budgets("", {"hbm"}), InputError);
}

}  // namespace
}  // namespace memplace::advisor
