#include <gmock/gmock.h>

#include "profiler/advisor/site_rule.h"
#include "profiler/advisor/test_support.h"

namespace memplace::advisor {
namespace {

using analysis::Access;
using analysis::Model;
using testing::ElementsAre;
using testing::HasSubstr;

Target sockets(unsigned count, Bytes capacity = 64 * kGiB) {
    Target target;
    for (unsigned node = 0; node < count; ++node) {
        target.machine.nodes.push_back({.id = node, .capacity = capacity, .cpus = {node}});
        target.machine.cpus.push_back(node);
    }
    return target;
}

Access used(double writes, double shared_share, NodeSet nodes = {0, 1}) {
    Access access{{.reads = 1000, .writes = writes, .threads = 4, .nodes = nodes}, writes == 0};
    access.revisits.fill({.all = 100, .by_others = 75 * shared_share});
    access.first_touch = model::FirstTouch::kByItsUsers;
    access.stalls = {.streamed = 50};
    return access;
}

/// The sites are in the order of their peaks.
Model sampled(const MadeUpProfile& made, const std::vector<Access>& accesses) {
    Model model = made.model();
    model.has_access = true;
    for (read::Process& process : model.processes) process.threads = accesses[0].threads;
    for (std::size_t i = 0; i < accesses.size(); ++i) {
        model.sites[i].access = accesses[i];
        model.access_samples += samples_in(accesses[i]);
    }
    return model;
}

MadeUpProfile transport(int ranks = 1) {
    MadeUpProfile made;
    for (int rank = 0; rank < ranks; ++rank) {
        made.start(ranks > 1 ? rank : format::kNoRank);
        made.allocate({"tables", "main#1"}, {{100, 2 * kMiB}});
        made.allocate({"tally", "main#2"}, {{1, 100 * kMiB}});
        made.allocate({"bank", "main#3"}, {{1, 50 * kMiB}});
    }
    return made;
}

/// Each rule as "selector: place", from the text.
std::vector<std::string> places(const Model& model, const Target& target) {
    const std::string text = advise(model, target);
    std::vector<std::string> lines;
    for (std::size_t at = text.find("\n[[rule]]"); at != std::string::npos; at = text.find("\n[[rule]]", at + 1)) {
        const std::string rule = text.substr(at, text.find("\n\n", at) - at);
        const auto value = [&](const std::string& key) {
            const std::size_t start = rule.find('\n' + key + " = \"");
            const std::size_t first = start + key.size() + 5;
            return start == std::string::npos ? "" : rule.substr(first, rule.find('"', first) - first);
        };
        lines.push_back((value("site").empty() ? value("name") : "a site") + ": " + value("place"));
    }
    return lines;
}

constexpr const char* kRest = "large blocks: pool";

TEST(Needs, TablesAreReplicatedTalliesInterleavedAndOwnPartsLeftAlone) {
    const Model model = sampled(transport(), {used(0, 0.9), used(500, 0.9), used(500, 0)});
    EXPECT_THAT(places(model, sockets(2)), ElementsAre("tables: replicate", "tally: interleave", kRest));
    EXPECT_THAT(advise(model, sockets(2)), HasSubstr("# - bank: 1 block"));
    EXPECT_THAT(places(model, sockets(1)), ElementsAre(kRest));
}

TEST(Needs, NothingIsReplicatedWhereAWriterCannotBeSeen) {
    Model model = sampled(transport(), {used(0, 0.9)});
    model.processes[0].unseen_writers = 1;
    EXPECT_THAT(places(model, sockets(2)), ElementsAre("tables: interleave", kRest));
    EXPECT_THAT(advise(model, sockets(2)), HasSubstr("the program uses io_uring"));
}

TEST(Needs, OwnPartsThatOneThreadTouchedFollowTheirThreadsOrAreSliced) {
    Access serial = used(500, 0);
    serial.first_touch = model::FirstTouch::kByAnother;
    EXPECT_THAT(places(sampled(transport(), {serial, used(500, 0)}), sockets(2)), ElementsAre("tables: follow", kRest));
    serial.sliced_share = 1;
    Model model = sampled(transport(), {serial});
    EXPECT_THAT(places(model, sockets(2)), ElementsAre("tables: block", kRest));
    EXPECT_THAT(places(model, sockets(4)), ElementsAre("tables: follow", kRest));
    model.processes[0].unbound_threads = 4;
    EXPECT_THAT(places(model, sockets(2)), ElementsAre("tables: follow", kRest));
}

TEST(Needs, AreMetWithinABudgetToo) {
    Access serial = used(500, 0);
    serial.first_touch = model::FirstTouch::kByAnother;
    const Model model = sampled(transport(), {used(0, 0.9), used(500, 0.9), serial});
    Target target = sockets(2);
    target.budgets = parse_budgets("600M", {});
    EXPECT_THAT(places(model, target),
                testing::IsSupersetOf({"tables: replicate", "tally: interleave", "bank: follow"}));
    EXPECT_EQ(config::parse_policy(advise(model, target), "").budgets.dram.bytes, 200 * kMiB);  // beside two copies

    target.budgets = parse_budgets("150M", {});
    const std::vector<config::Rule> rules = config::parse_policy(advise(model, target), "").rules;
    EXPECT_EQ(std::pair(rules.at(0).place->name, rules[0].nodes.tier),
              std::pair(std::string_view("follow"), std::optional(Tier::kDram)));
    EXPECT_EQ(std::pair(rules.at(2).place->name, rules[2].nodes.tier),
              std::pair(std::string_view("interleave"), std::optional(Tier::kPm)));
}

TEST(Needs, WhatTheProfileCannotAnswerIsSaid) {
    MadeUpProfile made = transport();
    made.allocate({"?"}, {{1, 500 * kMiB}});
    Model model = made.model();
    model.has_access = true;
    model.processes[0].outside_heap = kGiB;
    Target target = sockets(2);
    target.budgets = parse_budgets("100M", {});
    EXPECT_THAT(advise_in_full(model, target, Rules::kThatChangeSomething).doubts,
                ElementsAre(HasSubstr("one thread"), HasSubstr("too few samples"), HasSubstr("stripped code"),
                            HasSubstr("out of the budget's reach")));
    EXPECT_THAT(advise_in_full(sampled(transport(), {used(0, 0.9)}), sockets(2), Rules::kThatChangeSomething).doubts,
                testing::IsEmpty());
}

TEST(Needs, ALargeTableInWhichFewSamplesMeetFollowsItsThreadsAndIsPointedOut) {
    Access table = used(0, 0.9);
    table.revisits.back() = {};
    const Model model = sampled(transport(), {table});
    EXPECT_THAT(places(model, sockets(2)), ElementsAre("tables: follow", kRest));
    EXPECT_THAT(advise_in_full(model, sockets(2), Rules::kThatChangeSomething).doubts,
                ElementsAre(HasSubstr("met in 200 MiB")));
}

TEST(Needs, TheAdviceIsShortHoweverManySitesThereAre) {
    MadeUpProfile made;
    std::vector<Access> accesses;
    for (unsigned site = 0; site < 600; ++site) {
        const std::string name = site < 570 ? "?" : "function_" + std::to_string(site);
        made.allocate({name + '#' + std::to_string(site < 570 ? site % 3 : 0), "main#" + std::to_string(site)},
                      {{1, site < 570 ? kMiB : 30 * kMiB}});
        accesses.push_back(used(site % 2 * 500, site % 3 == 0 ? 0 : 0.9));
        accesses.back().stalls.dependent = site % 7 * 100;
    }
    const Model model = sampled(made, accesses);
    Target target = sockets(2);
    for (const char* budget : {"", "700M"}) {
        target.budgets = parse_budgets(budget, {});
        const std::string text = advise(model, target);
        EXPECT_LE(std::ranges::count(text, '\n'), 100) << text;
        EXPECT_GE(config::parse_policy(text, "").rules.size(), 3) << text;
    }
}

TEST(Needs, ThreadsThatStayOnOneNodeNeedNoCopies) {
    Target target = sockets(2);
    const Model model = sampled(transport(), {used(0, 0.9, {0})});
    EXPECT_THAT(places(model, target), ElementsAre(kRest));
    target.is_described = true;
    EXPECT_THAT(places(model, target), ElementsAre("tables: replicate", kRest));
    EXPECT_THAT(places(sampled(transport(2), {used(0, 0.9, {0})}), target), ElementsAre(kRest));
}

TEST(Needs, ARankOnEachNodeIsLeftThere) {
    Access tally = used(500, 0.9);
    tally.remote_share = 0;
    EXPECT_THAT(places(sampled(transport(2), {tally}), sockets(2)), ElementsAre(kRest));
    tally.remote_share = 0.5;  // its threads stray
    EXPECT_THAT(places(sampled(transport(2), {tally}), sockets(2)), ElementsAre("tables: interleave", kRest));
}

TEST(Needs, CopiesThatDoNotFitAreNotMade) {
    EXPECT_THAT(places(sampled(transport(), {used(0, 0.9)}), sockets(2, 300 * kMiB)),
                ElementsAre("tables: interleave", kRest));
}

TEST(Needs, RanksShareWhatIsEqualButNeverWhatIsWritten) {
    Model model = sampled(transport(4), {used(0, 0, {0}), used(1, 0, {0})});
    model.sites[0].equal_bytes = 200 * kMiB;
    model.sites[1].equal_bytes = 100 * kMiB;
    EXPECT_THAT(places(model, sockets(1)), ElementsAre("tables: replicate", kRest));
    model.has_access = false;
    model.sites[0].access = {};
    EXPECT_THAT(places(model, sockets(1)), ElementsAre(kRest));
    EXPECT_THAT(advise(model, sockets(1)), HasSubstr("--access"));
}

TEST(Needs, ATallyBesideATableOfItsSizeIsToldApartByItsSite) {
    MadeUpProfile made;
    made.allocate({"set_up#1", "main"}, {{2, 64 * kMiB}});
    made.allocate({"set_up#2", "main"}, {{1, 64 * kMiB}});
    EXPECT_THAT(places(sampled(made, {used(0, 0.9), used(500, 0.9)}), sockets(2)),
                ElementsAre("a site: replicate", "set_up 2: interleave"));
}

TEST(Needs, EvenASmallTallyIsKeptOutOfATablesRule) {
    MadeUpProfile made;
    made.allocate({"tables", "main"}, {{100, 2 * kMiB}});
    made.allocate({"counters", "tables#2", "main"}, {{1, 2 * kMiB}});
    EXPECT_THAT(places(sampled(made, {used(0, 0.9), used(9, 0.9)}), sockets(2)),
                ElementsAre("a site: replicate", kRest));
}

TEST(Needs, UnsampledSitesGoWithTheirFunctionUnlessTheyAreUnused) {
    const auto beside = [](double blocks) {
        MadeUpProfile made;
        made.allocate({"tables#1", "main"}, {{100, 2 * kMiB}});
        made.allocate({"tables#2", "main"}, {{blocks, 2 * kMiB}});
        return places(sampled(made, {used(0, 0.9)}), sockets(2));
    };
    EXPECT_THAT(beside(4), ElementsAre("tables: replicate"));
    EXPECT_THAT(beside(50), ElementsAre("a site: replicate", kRest));
}

TEST(Needs, SmallBlocksThatAreRandomlyReadGetHugePages) {
    MadeUpProfile made;
    made.allocate({"grids", "main#1"}, {{10'000, 8 * kKiB}});
    Access random = used(0, 0, {0});
    random.scattered_share = 0.9;
    const std::string text = advise(sampled(made, {random}), sockets(1));
    EXPECT_THAT(text, HasSubstr("Randomly"));
    const config::Rule rule = config::parse_policy(text, "").rules.at(0);
    EXPECT_THAT(rule.functions, ElementsAre("grids"));
    EXPECT_NE(rule.huge_pages, plan::HugePages::kAsSystem);
    EXPECT_THAT(places(sampled(made, {used(500, 0)}), sockets(2)), testing::IsEmpty());  // first touch serves them
}

TEST(Needs, TemporariesKeepAPoolOfTheirOwnWhereThreadsSpanNodes) {
    const Model model = sampled(simulation(), {used(500, 0)});
    EXPECT_THAT(places(model, sockets(2)), ElementsAre("temporaries: pool", kRest));
}

TEST(SiteRule, IsAValidRuleThatTakesItsSite) {
    MadeUpProfile made = simulation();
    made.allocate({"operator<\"", "main#6"}, {{3, 0}, {5, 100}});
    made.allocate({"?"}, {kFields});
    const Model model = made.model();
    const Needs needs(model, sockets(1));
    for (const analysis::Site& site : model.sites) {
        const SiteRule found = rule_for_site(model, site, needs, true);
        const config::Rule rule = config::parse_policy(found.text, "").rules.at(0);
        EXPECT_EQ(rule.place->name, site.totals.largest > kKiB ? "pool" : "default");
        EXPECT_LE(rule.min_size, site.totals.smallest);
        EXPECT_GE(rule.max_size, site.totals.largest);
        EXPECT_EQ(site.function.empty() ? format_site_id(rule.sites.at(0)) : rule.functions.at(0),
                  site.function.empty() ? format_site_id(site.id) : site.function);
    }
}

}  // namespace
}  // namespace memplace::advisor
