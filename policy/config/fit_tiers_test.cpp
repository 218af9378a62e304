#include "policy/config/fit_tiers.h"

#include <gmock/gmock.h>

#include "policy/base/error.h"
#include "policy/base/text.h"
#include "policy/plan/shares.h"

namespace memplace::config {
namespace {

class Budgeted : public testing::Test {
protected:
    /// The last rule's levels, such as "0-1 > file > 2-3".
    std::string levels(const std::string& options, const std::string& keys) {
        builder = {};
        message = describe(
            {}, fit(parse_policy("[options]\n" + options + "\n[[rule]]\n" + keys, "p"), machine, kernel, builder));
        std::vector<std::string> names;
        for (const plan::Level& level : placement().tiering.levels)
            names.push_back(level.resource == plan::Resource::kDirectory ? "file" : format_nodes(level.nodes));
        return join(names, " > ");
    }
    const plan::Placement& placement() { return (builder.plan().rules.end() - 1)->placement; }
    Bytes dram_limit() { return builder.plan().tiers.limits.of(plan::Resource::kDram); }

    void add_beside_each_socket(topology::Tier tier, Bytes capacity) {
        for (unsigned socket = 0; socket < 2; ++socket) {
            machine.nodes.push_back(
                {.id = static_cast<Node>(machine.nodes.size()), .capacity = capacity, .cpus = {socket}, .tier = tier});
        }
    }
    void SetUp() override {
        add_beside_each_socket(topology::Tier::kDram, 16 * kGiB);
        add_beside_each_socket(topology::Tier::kPm, 64 * kGiB);
    }

    topology::Machine machine{.cpus = {0, 1}};
    topology::Kernel kernel;
    plan::Builder builder;
    std::string message;
};

TEST_F(Budgeted, RulesSpillDownTheTiersUnlessTheySayOtherwise) {
    add_beside_each_socket(topology::Tier::kHbm, kGiB);
    EXPECT_EQ(levels("", "place = 'dram'"), "");
    EXPECT_EQ(levels("dram_budget = '1G'", "place = 'pm'"), "");
    EXPECT_EQ(levels("dram_budget = '1G'", "place = 'pool'"), "0-1 > 2-3");
    EXPECT_EQ(levels("hbm_budget = '1G'", "place = 'hbm'"), "4-5 > 0-1");
    EXPECT_EQ(levels("hbm_budget = '1G'\ndram_budget = '1G'", "place = 'hbm'"), "4-5 > 0-1 > 2-3");
    EXPECT_EQ(levels("", "place = 'hbm'\nspill = 'pm'"), "4-5 > 2-3");
    EXPECT_EQ(levels("", "place = 'pm'\nspill = ['hbm', 'dram']"), "2-3 > 4-5 > 0-1");
    EXPECT_EQ(levels("dram_budget = '1G'\npm_directory = '/d'", "place = 'dram'"), "0-1 > file > 2-3");
    EXPECT_EQ(levels("rest = 'pm'\npm_directory = '/d'", "place = 'dram'"), "file > 2-3");
    EXPECT_EQ(message, "");
}

TEST_F(Budgeted, ABudgetStaysWithinTheMachineAndTheCgroup) {
    levels("dram_budget = '25%'", "place = 'dram'");
    EXPECT_EQ(dram_limit(), 8 * kGiB);
    levels("dram_budget = '1T'", "place = 'dram'");
    EXPECT_EQ(dram_limit(), 32 * kGiB);
    EXPECT_THAT(message, testing::HasSubstr("this machine has only 32"));
    kernel.capacity.cgroup_limit = 4 * kGiB;
    levels("dram_budget = '25%'", "place = 'dram'");
    EXPECT_EQ(dram_limit(), kGiB);
    levels("dram_budget = '5G'", "place = 'dram'");
    EXPECT_THAT(message, testing::HasSubstr("the cgroup allows only 4"));
}

TEST_F(Budgeted, RanksGetEqualSharesOfNoMoreThanTheirSocketHas) {
    levels("dram_budget = '24G'", "place = 'dram'");
    cpu_set_t first_socket{};
    CPU_SET(0, &first_socket);
    const auto share = [&](plan::RankOnHost on_host) {
        return plan::shares_of(builder.plan().tiers, on_host).of(plan::Resource::kDram);
    };
    EXPECT_EQ(share({1, nullptr}), 24 * kGiB);
    EXPECT_EQ(share({1, &first_socket}), 14 * kGiB);
    EXPECT_EQ(share({4, &first_socket}), 6 * kGiB);
    EXPECT_EQ(share({3, &first_socket}), 7 * kGiB);
    EXPECT_EQ(builder.plan().tiers.nearest(1, {2, 3}), 3);
}

TEST_F(Budgeted, WhatTheMachineLacksIsNamed) {
    EXPECT_EQ(levels("", "place = 'dram'\nspill = 'hbm'"), "0-1 > 2-3");
    EXPECT_THAT(message, testing::HasSubstr("no hbm to spill to"));
    kernel.capacity.directory_problem = "No such file or directory";
    EXPECT_EQ(levels("pm_directory = '/d'", "place = 'pm'"), "");
    EXPECT_THAT(message, testing::HasSubstr("no file can be made in /d (No such file or directory)"));
    machine.nodes.resize(2);
    EXPECT_EQ(levels("dram_budget = '1G'\nrest = 'pm'", "place = 'dram'"), "0-1 > 0-1");
    EXPECT_THAT(message, testing::AllOf(testing::HasSubstr("rest: this machine has no pm"),
                                        testing::HasSubstr("stays in dram")));
}

TEST_F(Budgeted, FastPagesAreLockedWhereTheKernelDemotes) {
    kernel.demotes = true;
    EXPECT_EQ(levels("", "place = 'dram'"), "0-1");
    EXPECT_TRUE(placement().lock);
    levels("", "place = 'pm'");
    EXPECT_FALSE(placement().lock);
}

TEST_F(Budgeted, BadValuesAreNamed) {
    for (const auto& [options, keys, cause] : std::vector<std::array<std::string, 3>>{
             {"dram_budget = '101%'", "place = 'dram'", "p:2: dram_budget: \"101%\" is not a percentage"},
             {"dram_budget = 'nan%'", "place = 'dram'", "is not a percentage"},
             {"rest = 'pmm'", "place = 'dram'", "did you mean \"pm\""},
             {"pm_size = '1G'", "place = 'pm'", "pm_size caps pm_directory"},
             {"pm_directory = '/d'", "place = 'migrate'", "the pages of a file cannot move"},
             {"", "place = 'pool'\nhuge_pages = '1 GiB'\nbudget = 1", "p:6: budget cannot divide reserved"},
             {"", "place = 'dram'\nspill = ['default', 'pm']", "so it comes last"}}) {
        const auto read = [&, &one = options, &other = keys] { levels(one, other); };
        EXPECT_THAT(read, testing::ThrowsMessage<InputError>(testing::HasSubstr(cause)));
    }
}

TEST(RanksOnHost, ComeFromTheLauncher) {
    const auto ranks = [](const char* one, const char* other = nullptr) {
        const std::array<const char*, 3> entries{one, other, nullptr};
        return plan::ranks_on_host(plan::Environment(entries.data()));
    };
    EXPECT_EQ(ranks("OMPI_COMM_WORLD_LOCAL_SIZE=3", "SLURM_STEP_TASKS_PER_NODE=1"), 3);
    EXPECT_EQ(ranks("SLURM_STEP_TASKS_PER_NODE=4(x3),2", "SLURM_NODEID=2"), 4);
    EXPECT_EQ(ranks("SLURM_STEP_TASKS_PER_NODE=4(x3),2", "SLURM_NODEID=3"), 2);
    EXPECT_EQ(ranks("SLURM_STEP_TASKS_PER_NODE=4(x3),2", "SLURM_NODEID=4"), std::nullopt);
    EXPECT_EQ(ranks("TORCHELASTIC_RUN_ID=none", "LOCAL_WORLD_SIZE=8"), 8);
    EXPECT_EQ(ranks("MPI_LOCALNRANKS=many"), std::nullopt);
}

}  // namespace
}  // namespace memplace::config
