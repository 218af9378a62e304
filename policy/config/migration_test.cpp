#include "policy/config/migration.h"

#include <gmock/gmock.h>

#include "policy/config/fit.h"

namespace memplace::config {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using topology::Tier;

class Migrate : public testing::Test {
protected:
    /// Two sockets with one CPU each, whose second nodes are in that tier.
    const plan::Plan& fitted(const std::string& keys, Tier second) {
        const Policy policy = parse_policy("[[rule]]\nplace = 'migrate'\n" + keys, "p.toml");
        const topology::Machine machine{{{.id = 0, .capacity = kGiB, .cpus = {0}},
                                         {.id = 1, .capacity = kGiB, .cpus = {1}},
                                         {.id = 2, .capacity = kTiB, .cpus = {0}, .tier = second},
                                         {.id = 3, .capacity = kTiB, .cpus = {1}, .tier = second}},
                                        {0, 1}};
        message = describe(policy, fit(policy, machine, {}, builder));
        return builder.plan();
    }

    plan::Builder builder;
    std::string message;
};

TEST_F(Migrate, DataLivesInPmAndVisitsTheDramBesideEachCpu) {
    const plan::Plan& plan = fitted("", Tier::kPm);
    EXPECT_EQ(message, "");
    EXPECT_EQ(plan.rules[0].placement.nodes, (NodeSet{2, 3}));
    EXPECT_EQ(plan.rules[0].placement.huge_pages, plan::HugePages::kAlways);
    EXPECT_THAT(std::span(plan.migration.fast_node_of_cpu), ElementsAre(0, 1));
    EXPECT_EQ(plan.migration.claims[0].space, 128 * kMiB);
}

TEST_F(Migrate, BesideHbmTheSlowTierIsDram) {
    const plan::Plan& plan = fitted("budget = '4 MiB'", Tier::kHbm);
    EXPECT_EQ(message, "");
    EXPECT_EQ(plan.rules[0].placement.nodes, (NodeSet{0, 1}));
    EXPECT_EQ(plan.rules[0].placement.huge_pages, plan::HugePages::kNever);
    EXPECT_THAT(std::span(plan.migration.fast_node_of_cpu), ElementsAre(2, 3));
    EXPECT_EQ(plan.migration.claims[0].space, 4 * kMiB);
}

TEST_F(Migrate, OneTierDegradesAndSaysSo) {
    const plan::Plan& plan = fitted("", Tier::kDram);
    EXPECT_THAT(message, HasSubstr("one tier of memory, so nothing migrates"));
    EXPECT_EQ(plan.rules[0].effective.view(), "dram");
    EXPECT_TRUE(plan.migration.claims.empty());
}

TEST(MigrationTable, ReadsWhatItPrints) {
    const Migration table{
        {{3.0 * kGiB, 1.5 * kGiB}, {5.0 * kGiB, 2.0 * kGiB}}, {36.0 * kGiB, 12.0 * kGiB}, 1.0 * kMiB, 2};
    EXPECT_EQ(parse_policy(format_migration(table), "p.toml").migration, table);
}

TEST(MigrationTable, NamesEachMistake) {
    for (const auto& [text, cause] : std::map<std::string, std::string>{
             {"[migration]\ncopy_in = [1, 2]\ncopy_out = 1", "p.toml:1: copy_in has 2 bandwidths and copy_out has 1"},
             {"[migration]\npeak_in = 0", "p.toml:2: peak_in must be above 0"},
             {"[migration]\npeak_out = 'fast'", "p.toml:2: peak_out"},
             {"[migration]\nhelpers = 17", "p.toml:2: helpers"},
             {"[[rule]]\nplace = 'migrate'\nhuge_pages = '1 GiB'", "p.toml:3: place \"migrate\" cannot use reserved"},
             {"[[rule]]\nplace = 'migrate'\nhuge_pages = true\nbudget = '2 MiB'", "p.toml:4: the budget"},
             {"[options]\npm_directory = '/pm'\n[[rule]]\nplace = 'migrate'", "cannot move"},
         }) {
        EXPECT_THAT([&] { parse_policy(text, "p.toml"); }, ThrowsMessage<std::exception>(HasSubstr(cause)));
    }
}

}  // namespace
}  // namespace memplace::config
