#include <gmock/gmock.h>

#include "policy/base/error.h"
#include "policy/config/fit.h"

namespace memplace::config {
namespace {

using plan::CopyHome;

class Replicas : public testing::Test {
protected:
    std::vector<CopyHome> homes(const std::string& keys, std::size_t rule = 0) {
        message =
            describe({}, fit(parse_policy("[[rule]]\nplace = 'replicate'\n" + keys, "p"), machine, kernel, builder));
        const plan::Array<CopyHome>& all = builder.plan().rules[rule].replication.homes;
        return {all.begin(), all.end()};
    }

    void add_to_each_socket(topology::Tier tier) {
        machine.nodes.push_back({.id = 2, .cpus = {0, 1}, .tier = tier});
        machine.nodes.push_back({.id = 3, .cpus = {2, 3}, .tier = tier});
    }

    topology::Machine machine{{{.id = 0, .cpus = {0, 1}}, {.id = 1, .cpus = {2, 3}}}, {0, 1, 2, 3}};
    topology::Kernel kernel;
    plan::Builder builder;
    std::string message;
};

TEST_F(Replicas, EachSocketReadsItsOwnDram) {
    add_to_each_socket(topology::Tier::kPm);
    EXPECT_THAT(homes(""), testing::ElementsAre(CopyHome{0, 0}, CopyHome{1, 1}));
    EXPECT_THAT(builder.plan().readers.copy_of_cpu.size(), 4);
    EXPECT_EQ(builder.plan().readers.copy_of(1), 0);
    EXPECT_EQ(builder.plan().readers.copy_of(2), 1);
    EXPECT_THAT(homes("nodes = 'pm'"), testing::ElementsAre(CopyHome{2, 2}, CopyHome{3, 3}));
    EXPECT_THAT(homes("nodes = [1]"), testing::ElementsAre(CopyHome{1, 1}, CopyHome{1, 1}));
}

TEST_F(Replicas, FastMemoryIsChosenInSpiteOfItsDistance) {
    add_to_each_socket(topology::Tier::kHbm);
    machine.distances = {{{0, 0}, 10}, {{0, 1}, 21}, {{0, 2}, 31}, {{0, 3}, 41},
                         {{1, 1}, 10}, {{1, 0}, 21}, {{1, 3}, 31}, {{1, 2}, 41}};
    EXPECT_THAT(homes(""), testing::ElementsAre(CopyHome{2, 0}, CopyHome{3, 1}));
    EXPECT_EQ(builder.plan().rules[0].placement.nodes, (NodeSet{2, 3}));
    EXPECT_THAT(homes("criterion = 'latency'"), testing::ElementsAre(CopyHome{0, 2}, CopyHome{1, 3}));
    machine.nodes[0].latency = 90;
    machine.nodes[2].latency = 70;
    EXPECT_THAT(homes("criterion = 'latency'"), testing::ElementsAre(CopyHome{2, 0}, CopyHome{1, 3}));
}

TEST_F(Replicas, CpusWithoutMemoryReadTheNearestCopy) {
    machine.nodes[1].tier = topology::Tier::kPm;
    EXPECT_THAT(homes(""), testing::ElementsAre(CopyHome{0, 0}, CopyHome{0, 0}));
}

TEST_F(Replicas, CopiesCanBeForcedOntoOneNode) {
    machine = {{{.id = 0, .cpus = {0, 1}}}, {0, 1}};
    const std::string keys = "copies = 2\n[[rule]]\nplace = 'replicate'";
    EXPECT_THAT(homes(keys), testing::ElementsAre(CopyHome{0, 0, 0}, CopyHome{0, 0, 1}));
    EXPECT_THAT(homes(keys, 1), testing::ElementsAre(CopyHome{0, 0, 0}, CopyHome{0, 0, 0}));
    EXPECT_EQ(builder.plan().readers.copy_of(1), 1);
}

TEST_F(Replicas, WithoutMbindProcessesStillShareOneCopy) {
    kernel.binding_refusal = "the kernel refuses mbind";
    EXPECT_THAT(homes(""), testing::ElementsAre(CopyHome{0, 0}, CopyHome{0, 0}));
    EXPECT_EQ(builder.plan().rules[0].effective.view(), "replicate");
    EXPECT_THAT(message, testing::HasSubstr("refuses mbind"));
}

TEST_F(Replicas, KeysThatDoNotGoTogetherAreNamed) {
    for (const auto& [keys, cause] : std::vector<std::pair<std::string, std::string>>{
             {"lock = true", "p:3: place \"replicate\" remaps its pages"},
             {"huge_pages = '1 GiB'", "p:3: place \"replicate\" cannot use reserved"},
             {"copies = 1", "from 2 to 8"},
             {"seal_at = true", "p:3: seal_at must be a function"},
             {"criterion = 'latncy'", "did you mean \"latency\""},
             {"[[rule]]\nplace = 'local'\nseal_at = 'f'", "p:5: seal_at is for place \"replicate\""}}) {
        const auto read = [&, text = keys] { homes(text); };
        EXPECT_THAT(read, testing::ThrowsMessage<InputError>(testing::HasSubstr(cause)));
    }
}

}  // namespace
}  // namespace memplace::config
