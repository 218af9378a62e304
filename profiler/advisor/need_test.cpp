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
    access.shared_share = shared_share;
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

TEST(Needs, OwnPartsThatFirstTouchMisplacesAreInterleaved) {
    Access far = used(500, 0);
    far.remote_share = 0.5;
    Access near = used(500, 0);
    near.remote_share = 0.02;
    near.filling_threads = 1;  // the kernel's word counts for more
    Access filled_by_one = used(500, 0, {0});
    filled_by_one.filling_threads = 1;
    filled_by_one.fill_writes = near.fill_writes = 200;
    Target target = sockets(2);
    target.is_described = true;
    EXPECT_THAT(places(sampled(transport(), {far, near, filled_by_one}), target),
                ElementsAre("tables: interleave", "bank: interleave", kRest));
    filled_by_one.fill_writes = 13;
    EXPECT_THAT(places(sampled(transport(), {filled_by_one}), target), ElementsAre(kRest));
}

TEST(Needs, ThreadsThatStayOnOneNodeNeedNoCopies) {
    Target target = sockets(2);
    const Model model = sampled(transport(), {used(0, 0.9, {0})});
    EXPECT_THAT(places(model, target), ElementsAre(kRest));
    target.is_described = true;
    EXPECT_THAT(places(model, target), ElementsAre("tables: replicate", kRest));
    EXPECT_THAT(places(sampled(transport(2), {used(0, 0.9, {0})}), target), ElementsAre(kRest));
}

TEST(Needs, FewSamplesDoNotShowThatThreadsKeepApart) {
    Access tally = used(300, 0);
    tally.filling_threads = 1;
    tally.fill_writes = 70;
    EXPECT_THAT(places(sampled(transport(), {used(300, 0), tally}), sockets(2)),
                ElementsAre("tally: interleave", kRest));

    Access table = used(0, 0);
    table.reads = 5000;
    EXPECT_THAT(places(sampled(transport(), {table}), sockets(2)), ElementsAre(kRest));
    table.reads = 60;
    EXPECT_THAT(places(sampled(transport(), {table}), sockets(2)), ElementsAre("tables: replicate", kRest));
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

TEST(Needs, UnsampledSitesGoWithTheirFunction) {
    MadeUpProfile made;
    made.allocate({"tables#1", "main"}, {{100, 2 * kMiB}});
    made.allocate({"tables#2", "main"}, {{50, 2 * kMiB}});
    EXPECT_THAT(places(sampled(made, {used(0, 0.9)}), sockets(2)), ElementsAre("tables: replicate"));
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
