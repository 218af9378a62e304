#include "policy/config/fit.h"

#include <gmock/gmock.h>

namespace memplace::config {
namespace {

using plan::Binding;
using plan::HugePages;
using topology::Tier;

/// Two sockets with a slow node each, and a GPU.
class Fit : public testing::Test {
protected:
    const plan::Rule& fitted(const std::string& keys) {
        const Policy policy = parse_policy("[[rule]]\n" + keys, "p.toml");
        const topology::Machine machine{{{.id = 0},
                                         {.id = 1},
                                         {.id = 2, .tier = Tier::kPm},
                                         {.id = 3, .tier = Tier::kPm},
                                         {.id = 250, .tier = Tier::kGpu}}};
        message = describe(policy, fit(policy, machine, kernel, builder));
        return builder.plan().rules[0];
    }

    topology::Kernel kernel;
    plan::Builder builder;
    std::string message;
};

TEST_F(Fit, ATierIsAllItsNodesByFirstTouch) {
    const plan::Placement& placement = fitted("place = 'pm'").placement;
    EXPECT_EQ(placement.nodes, (NodeSet{2, 3}));
    EXPECT_EQ(placement.binding, Binding::kPrefer);
    EXPECT_TRUE(placement.by_first_touch && placement.may_overflow);
    EXPECT_EQ(placement.huge_pages, HugePages::kNever);
    EXPECT_EQ(message, "");
    kernel.prefers_many = false;
    EXPECT_EQ(fitted("place = 'pm'").placement.binding, Binding::kBind);
}

TEST_F(Fit, SlowAndGpuNodesAreUsedOnlyOnRequest) {
    EXPECT_EQ(fitted("place = 'local'").placement.nodes, (NodeSet{0, 1}));
    EXPECT_EQ(fitted("place = 'interleave'").placement.nodes, (NodeSet{0, 1}));
    EXPECT_EQ(fitted("place = 'interleave'\nnodes = 'all'").placement.nodes, (NodeSet{0, 1, 2, 3}));
    EXPECT_EQ(fitted("place = 'bind'\nnodes = 250").placement.nodes, NodeSet{250});
}

TEST_F(Fit, APolicyOverridesTiers) {
    EXPECT_EQ(fitted("place = 'hbm'\n[tiers]\nhbm = [1]").placement.nodes, NodeSet{1});
    EXPECT_EQ(fitted("place = 'dram'\n[tiers]\nhbm = [1]").placement.nodes, NodeSet{0});
    EXPECT_EQ(fitted("place = 'pm'\n[tiers]\npm = [3]").placement.nodes, NodeSet{3});
}

TEST_F(Fit, AnAbsentTierBecomesDram) {
    const plan::Rule& rule = fitted("place = 'hbm'\n[[rule]]\nplace = 'hbm'");
    EXPECT_EQ(rule.requested.view(), "hbm");
    EXPECT_EQ(rule.effective.view(), "dram");
    EXPECT_EQ(rule.placement.nodes, (NodeSet{0, 1}));
    EXPECT_EQ(message, "p.toml:1: rule \"rule 1\" and 1 more: this machine has no hbm, so dram is used");
}

TEST_F(Fit, WeightsStayWithTheNodesThatExist) {
    const plan::Placement& placement = fitted("place = 'interleave'\nnodes = [2, 9, 0]\nweights = [1, 5, 3]").placement;
    EXPECT_EQ(placement.striping, plan::Striping::kWeighted);
    EXPECT_THAT(std::vector(placement.stripes.begin(), placement.stripes.end()),
                testing::ElementsAre(testing::FieldsAre(2, 1), testing::FieldsAre(0, 3)));
    EXPECT_THAT(message, testing::HasSubstr("node 9 is absent"));
    EXPECT_EQ(fitted("place = 'interleave'\nweights = [2, 2]").placement.striping, plan::Striping::kNone);
}

TEST_F(Fit, WithoutNumaCallsOnlyTheBindingIsLost) {
    kernel.binding_refusal = "no mbind";
    EXPECT_TRUE(fitted("place = 'bind'\nnodes = 1").placement.leaves_alone());
    const plan::Rule& pool = fitted("place = 'pool'\nnodes = 1");
    EXPECT_EQ(pool.effective.view(), "pool");
    EXPECT_EQ(pool.placement.binding, Binding::kNone);
    EXPECT_THAT(message, testing::HasSubstr("no mbind"));
    fitted("place = 'pool'");
    EXPECT_EQ(message, "");
}

TEST_F(Fit, HugePagesDegradeStepByStep) {
    EXPECT_EQ(fitted("huge_pages = '1 GiB'").placement.huge_pages, HugePages::kReserved);
    EXPECT_EQ(fitted("huge_pages = '512 MiB'").placement.reserved_page, 512 * kMiB);
    kernel.reserved_pages = {};
    EXPECT_EQ(fitted("huge_pages = '1 GiB'").placement.huge_pages, HugePages::kAlways);
    kernel.transparent_huge_pages = false;
    EXPECT_EQ(fitted("huge_pages = '1 GiB'").placement.huge_pages, HugePages::kAsSystem);
    EXPECT_THAT(message, testing::HasSubstr("turned off"));
}

}  // namespace
}  // namespace memplace::config
