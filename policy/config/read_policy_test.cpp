#include <gmock/gmock.h>

#include "policy/base/error.h"
#include "policy/config/places.h"
#include "policy/config/policy.h"

namespace memplace::config {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(StoredPolicy, Version1OpensWhole) {
    const std::string folder = MEMPLACE_SOURCE_DIR "/policy/config/stored/";
    const Policy policy = read_policy(folder + "version-1.toml");
    EXPECT_EQ(policy.profile, folder + "profile");
    EXPECT_EQ(policy.short_lifetime, 250 * kMillisecond);
    EXPECT_EQ(policy.tiers.at(topology::Tier::kHbm), (NodeSet{4, 5}));
    EXPECT_EQ(policy.tiers.at(topology::Tier::kPm), (NodeSet{2, 3}));
    ASSERT_EQ(policy.rules.size(), 2);

    const Rule& first = policy.rules[0];
    EXPECT_EQ(first.name, "fields");
    EXPECT_THAT(first.functions, ElementsAre("amrex::*::define", "solve"));
    EXPECT_THAT(first.modules, ElementsAre("libsolver.so"));
    EXPECT_THAT(first.files, ElementsAre("mesh.c:42"));
    EXPECT_THAT(first.sites, ElementsAre(SiteId{0x00f1a2b3c4d5e6f7}));
    EXPECT_THAT(first.ranks, ElementsAre(Interval{0, 3}, Interval{8, 8}));
    EXPECT_EQ(first.min_size, 64 * kKiB);
    EXPECT_EQ(first.max_size, kGiB);
    EXPECT_EQ(first.lifetime, plan::Lifetime::kLong);
    EXPECT_EQ(first.place->name, "interleave");
    EXPECT_THAT(first.nodes.numbers, ElementsAre(1, 0));
    EXPECT_THAT(first.weights, ElementsAre(3, 1));
    EXPECT_EQ(first.huge_pages, plan::HugePages::kNever);
    EXPECT_TRUE(first.lock);

    const Rule& second = policy.rules[1];
    EXPECT_EQ(second.name, "rule 2");
    EXPECT_EQ(second.lifetime, plan::Lifetime::kShort);
    EXPECT_EQ(second.nodes.tier, topology::Tier::kDram);
    EXPECT_EQ(second.reserved_page, 2 * kMiB);
}

TEST(ReadPolicy, TakesItAsPeopleTypeIt) {
    const Policy policy =
        parse_policy("\xef\xbb\xbf[[Rule]]\r\nName = ' a '\r\nPLACE = 'HBM '\r\nmin_size = 1e6\r\n", "p");
    EXPECT_EQ(policy.rules.at(0).name, "a");
    EXPECT_EQ(policy.rules.at(0).place->name, "hbm");
    EXPECT_EQ(policy.rules.at(0).min_size, 1'000'000);
}

TEST(ReadPolicy, TakesKeywordsInAnyLetterCase) {
    const Policy policy = parse_policy(
        "[[rule]]\nlock = True # = FALSE\nname = 'a = TRUE'\n[[RULE]]\nhuge_pages=FALSE\n[[rule]]\nplace = 'Pool'",
        "p");
    ASSERT_EQ(policy.rules.size(), 3);
    EXPECT_TRUE(policy.rules[0].lock);
    EXPECT_EQ(policy.rules[0].name, "a = TRUE");
    EXPECT_EQ(policy.rules[1].huge_pages, plan::HugePages::kNever);
    EXPECT_EQ(policy.rules[2].place->name, "pool");
}

TEST(ReadPolicy, EveryKeyReadsAFunctionAlike) {
    const std::string pasted = " = 'void ns::solve(int) const'\n";
    const Policy policy = parse_policy("[options]\niteration" + pasted + "phases" + pasted +
                                           "[[rule]]\nplace = 'replicate'\nfunction" + pasted + "seal_at" + pasted,
                                       "p");
    EXPECT_EQ(policy.iteration, "ns::solve");
    EXPECT_THAT(policy.phases, ElementsAre("ns::solve"));
    EXPECT_THAT(policy.rules.at(0).functions, ElementsAre("ns::solve"));
    EXPECT_EQ(policy.rules.at(0).replication.seal_function, "ns::solve");
}

TEST(ReadPolicy, TakesANumberInQuotes) {
    EXPECT_THAT(
        parse_policy("version = '1'\n[[rule]]\nplace = 'interleave'\nweights = ['3', 1]", "p").rules.at(0).weights,
        ElementsAre(3, 1));
    EXPECT_THROW(parse_policy("version = '1 or so'", "p"), InputError);
}

TEST(ReadPolicy, BracketsInTextAndCommentsAreNoNesting) {
    const std::string many(100, '[');
    for (const std::string& value : {"'" + many + "'", R"("\")" + many + '"', "'''\n'" + many + "''''", "'a' #" + many})
        EXPECT_NO_THROW(parse_policy("[[rule]]\nplace = 'pool'\nname = " + value, "p")) << value;
}

TEST(ReadPolicy, ErrorsGiveLineCauseAndCure) {
    const std::map<std::string, std::string> messages{
        {"place = 'interlave'", R"(p.toml:2: unknown place "interlave"; did you mean "interleave"?)"},
        {"place = \u201cpool\u201d", "replace the curly quotes"},
        {"place = pool", R"(need quotes: "pool")"},
        {"place\u00a0= 'pool'", "replace the no-break space"},
        {"lock = yes", "write true or false"},
        {"[=", "p.toml:2: "},
        {"place: pool", "write key = value"},
        {"// note", "a comment starts with #"},
        {"# gr\xf6\xdf"
         "er",
         "p.toml:2: "},
        {"nodes = [0-3]", "quotes around names and ranges"},
        {R"(function = "operator\*")", "write a backslash twice"},
        {"place = 'pool'\nplace = 'dram'", "start a new rule with [[rule]]"},
        {"place = 'pool'\n[rule]", "in double brackets"},
        {"dram_budget = '1 GiB'", R"(p.toml:2: key "dram_budget" is in the wrong place; put it under [options])"},
        {"lock = true\n[options]\nplace = 'pool'", "put it under [[rule]]"},
        {"version = 1", "put it in the first line"},
        {R"(place = "\u001b[2J")", R"(unknown place "?[2J")"},
        {"min_size = -4096", "p.toml:2: min_size is negative: -4096; write 0 or more"},
        {"lock = true\nmin_size = '2M'\nmax_size = '1M'", "p.toml:3: min_size (2.00 MiB) is above max_size (1.00 MiB)"},
        {"lock = 'true'", "p.toml:2: lock must be true or false"},
        {"place = 'pool'\nmin-size = 1", R"(p.toml:3: unknown key "min-size"; did you mean "min_size"?)"},
        {"place = 'pool'\nPlace = 'dram'", "given twice"},
        {"place = 'pool'\nfunction = []", "p.toml:3: function is an empty list"},
        {"place = 'pool'\nfile = 'a.c:x'", "not a source file or line"},
        {"place = 'local'\nnodes = 1", "takes no nodes"},
        {"place = 'bind'\nnodes = '0-4000000000'", "there can be no node"},
        {"place = 'bind'\nnodes = [1, 1]", "listed twice"},
        {"place = 'bind'\nnodes = 'hmb'", "unknown tier"},
        {"place = 'block'\nweights = [1, 2]", "weights are for place \"interleave\""},
        {"place = 'interleave'\nweights = [1, 0]", "from 1 to 255"},
        {"place = 'default'\nspill = 'dram'", "spill needs a place that has nodes"},
        {"place = 'bind'", R"(p.toml:2: place "bind" needs nodes, such as nodes = [0])"},
        {"place = 'dram'\nzero = false", R"(p.toml:3: zero is for place "pool", not place "dram")"},
        {"place = 'migrate'\nspace = 'data'", R"(p.toml:3: space is not for place "migrate")"},
        {"lock = true\n[options]\nrest = 'replicate'", "default, local, interleave, dram, hbm, pm"},
        {"place = 'pm'\n[tiers]\npm = 1\nhbm = 1", "p.toml:5: node 1 is in two tiers"},
    };
    for (const auto& entry : messages) {
        EXPECT_THAT([&] { parse_policy("[[rule]]\n" + entry.first, "p.toml"); },
                    ThrowsMessage<InputError>(HasSubstr(entry.second)));
    }
}

}  // namespace
}  // namespace memplace::config
