#include "profiler/report/verdict.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "policy/base/error.h"

namespace memplace::report {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;

/// Of one rank with one rule, whose pages are of 1 MiB.
json summary_of(int rank, const json& pages, const json& more = json::object()) {
    json rule{{"name", "fields"},    {"matched", true},     {"blocks", 1},       {"bytes", 64 * kMiB},
              {"requested", "dram"}, {"effective", "dram"}, {"reason", nullptr}, {"pages_by_node", pages}};
    rule.update(more);
    return {{"version", 1},
            {"complete", true},
            {"host", "n1"},
            {"pid", 100 + rank},
            {"rank", rank},
            {"page_size", kMiB},
            {"tiers_by_node", {{"0", "dram"}, {"1", "dram"}, {"2", "pm"}}},
            {"rules", json::array({rule})}};
}

RunSummary added_up(const std::vector<json>& summaries) {
    RunSummary run;
    for (const json& summary : summaries) run.add("s.json", summary.dump());
    return run;
}

TEST(Verdict, AddsRanksUp) {
    const RunSummary run = added_up({summary_of(0, {{"0", 30}, {"2", 20}}, {{"local_bytes", 50 * kMiB}}),
                                     summary_of(1, {{"1", 30}, {"2", 20}}, {{"local_bytes", 30 * kMiB}})});
    EXPECT_EQ(verdict_text(run), R"(Placement of ranks 0-1 on n1, added up from 2 summaries
Rule    Place  Result  Allocated  Resident  Local  Fast  Nodes
fields  dram   ok      128 MiB    100 MiB   80%    60%   30% on each of 0-1 (dram), 40% on 2 (pm)
)");
}

TEST(Verdict, NamesEachCauseOnceWithItsRanks) {
    const json full{{"reason", "the rule's nodes are full"}};
    const Verdict verdict = verdict_on(
        added_up({summary_of(0, {{"0", 1}}), summary_of(1, {{"0", 1}}, full), summary_of(2, {{"0", 1}}, full)}));
    EXPECT_THAT(verdict.troubles, ElementsAre("rule \"fields\": the rule's nodes are full (in ranks 1-2)"));
    EXPECT_THAT(verdict.rows.at(0), testing::Contains("not as asked"));
}

TEST(Verdict, AReplicaThatWasNeverMadeIsNoSuccess) {
    const auto sealed = [](int rank, Bytes bytes) {
        return summary_of(
            rank, {{"0", 8}},
            {{"requested", "replicate"}, {"replicas", {{"sealed_bytes", bytes}, {"local_share", nullptr}}}});
    };
    EXPECT_THAT(verdict_on(added_up({sealed(0, 0)})).troubles, ElementsAre(HasSubstr("nothing was copied")));
    EXPECT_THAT(verdict_on(added_up({sealed(0, kMiB), sealed(1, 0)})).troubles, testing::IsEmpty());
}

TEST(Verdict, ADryRunIsNoTrouble) {
    json first = summary_of(0, json::object(), {{"reason", "this is a dry run"}});
    json second = summary_of(1, json::object(), {{"reason", "this is a dry run; there is no hbm"}});
    first["dry_run"] = second["dry_run"] = true;
    EXPECT_THAT(verdict_on(added_up({first, second})).troubles,
                ElementsAre("rule \"fields\": there is no hbm (in rank 1)"));
}

TEST(Verdict, SaysWhatTheSummariesCannotTell) {
    json killed = summary_of(0, nullptr);
    killed["complete"] = false;
    const std::string text = verdict_text(added_up({killed, killed}));
    for (const char* part : {"the kernel does not say", "given twice", "was killed"})
        EXPECT_THAT(text, HasSubstr(part));
}

json decision_on(const std::string& object, const std::string& place, const std::string& why, Bytes bytes = kMiB) {
    return {{"pid", 1}, {"site", "ab"}, {"object", object}, {"place", place}, {"why", why}, {"bytes", bytes}};
}

TEST(Verdict, ShowsOnlyTheDecisionsThatHeldAtTheEndAndTheChangesFirst) {
    const json decisions{decision_on("grid", "interleave", "early"), decision_on("grid", "dram", "hot"),
                         decision_on("grid", "follow", "midway"), decision_on("spare", "pool", "near", 8 * kMiB),
                         decision_on("grid", "interleave", "late")};
    EXPECT_THAT(verdict_text(added_up({summary_of(0, {{"0", 1}}, {{"decisions", decisions}})})),
                testing::EndsWith(R"( (dram)
- Chose interleave for grid (1.00 MiB): late
- Chose dram for grid (1.00 MiB): hot
- Left spare (8.00 MiB) alone: near
)"));
}

TEST(Verdict, AddsUpTheDecisionsOfRanksAndKeepsNamesFromTheTerminal) {
    const json more{{"decisions", json::array({decision_on("grid\x1b[2J", "follow", "it is divided")})}};
    EXPECT_THAT(verdict_text(added_up({summary_of(0, {{"0", 1}}, more), summary_of(1, {{"0", 1}}, more)})),
                HasSubstr("- Chose follow for grid?[2J (2.00 MiB): it is divided\n"));
}

TEST(Verdict, AnyValueOfAnyKeyIsShownOrRefusedByName) {
    const json sound = summary_of(0, {{"0", 1}}, {{"replicas", {{"saved_bytes", 1}}}});
    const json keys = sound.flatten();
    int refused = 0;
    for (const auto& [key, value] : keys.items()) {
        for (const json& wrong : {json(), json(-1), json(1e300), json("x"), json::array({1}), json{{"9999", 1}}}) {
            json summary = sound;
            summary[json::json_pointer(key)] = wrong;
            try {
                EXPECT_THAT(verdict_text(added_up({summary})), HasSubstr("Rule")) << key;
            } catch (const InputError& error) {
                EXPECT_THAT(error.what(), testing::StartsWith("s.json ")) << key;
                ++refused;
            }
        }
    }
    EXPECT_GT(refused, 50);
}

}  // namespace
}  // namespace memplace::report
