#include <gtest/gtest.h>

#include "policy/base/error.h"
#include "policy/plan/builder.h"
#include "policy/plan/encoding.h"
#include "policy/plan/environment.h"

namespace memplace::plan {
namespace {

std::string encoded_sample() {
    Builder builder;
    Rule& rule = builder.extend(builder.plan().rules, 2)[1];
    builder.set(rule.name, "fields");
    builder.set(rule.functions, {"a::*", "b"});
    rule.placement.nodes = {3, 73};
    return builder.encoded();
}

TEST(Plan, SurvivesItsJourneyAsText) {
    const std::string text = encoded_sample();
    std::vector<std::uint64_t> memory(text.size());
    const Plan* plan = decode(text, memory.data());
    ASSERT_NE(plan, nullptr);
    ASSERT_EQ(plan->rules.size(), 2);
    EXPECT_STREQ(plan->rules[0].name.c_str(), "");
    EXPECT_STREQ(plan->rules[1].name.c_str(), "fields");
    EXPECT_EQ(plan->rules[1].functions[1].view(), "b");
    EXPECT_EQ(plan->rules[1].placement.nodes, (NodeSet{3, 73}));
}

TEST(Plan, IsRefusedIfDamagedOrCut) {
    std::string text = encoded_sample();
    std::vector<std::uint64_t> memory(text.size());
    EXPECT_EQ(decode(text.substr(0, text.size() - 4), memory.data()), nullptr);
    EXPECT_EQ(decode("", memory.data()), nullptr);
    text[text.size() / 2] ^= 3;
    EXPECT_EQ(decode(text, memory.data()), nullptr);
}

TEST(Plan, HasALimit) {
    Builder builder;
    EXPECT_THROW(builder.extend(builder.plan().short_lived, kMaxPlanSize / sizeof(SiteId)), InputError);
}

TEST(Environment, TrustsTheMpiLauncherBeforeSlurm) {
    const auto rank = [](std::vector<const char*> entries) {
        entries.push_back(nullptr);
        return Environment(entries.data()).rank();
    };
    EXPECT_EQ(rank({"SLURM_PROCID=1", "OMPI_COMM_WORLD_RANK=5"}), 5);
    EXPECT_EQ(rank({"SLURM_PROCID=1", "PMI_RANK=6"}), 6);
    EXPECT_EQ(rank({"SLURM_PROCID=1", "PMI_RANK="}), 1);
    EXPECT_EQ(rank({"SLURM_JOB_ID=7", "SLURM_PROCID=1", "SLURM_STEP_ID=0"}), 1);
    EXPECT_EQ(rank({"SLURM_JOB_ID=7", "SLURM_PROCID=0"}), std::nullopt) << "a batch script";
    EXPECT_EQ(rank({"SLURM_JOB_ID=7", "SLURM_PROCID=0", "SLURM_STEP_ID=4294967290"}), std::nullopt) << "salloc";
    EXPECT_EQ(rank({"SLURM_PROCID=1", "RANK=9", "TORCHELASTIC_RUN_ID=none"}), 9);
    EXPECT_EQ(rank({"RANK=9"}), std::nullopt);
    EXPECT_EQ(rank({"PMI_RANKS=4"}), std::nullopt);
}

TEST(Environment, OriginFollowsInputsAndHost) {
    const auto origin = [](const char* entry, const char* host) {
        return Environment(std::array<const char*, 2>{entry}.data()).origin(host);
    };
    EXPECT_EQ(origin("HOME=/a", "n1"), origin("HOME=/b", "n1"));
    EXPECT_NE(origin("HOME=/a", "n1"), origin("HOME=/a", "n2"));
    EXPECT_NE(origin("MEMPLACE_POLICY=a", "n1"), origin("MEMPLACE_POLICY=b", "n1"));
    EXPECT_NE(origin("MEMPLACE_POLICY=a", "n1"), origin("MEMPLACE_PROFILE=a", "n1"));
}

}  // namespace
}  // namespace memplace::plan
