#include "profiler/report/findings.h"

#include <gmock/gmock.h>

#include "profiler/analysis/made_up_profile.h"

namespace memplace::report {
namespace {

using analysis::Model;
using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

/// "level: title text function (amount) ...", or nothing.
std::string finding(const Model& model, std::string_view kind) {
    for (const Finding& found : findings_of({model, {}})) {
        if (found.kind != kind) continue;
        std::string text = std::string(found.level_name()) + ": " + found.title + ' ' + found.text;
        for (const auto& [amount, function, label] : found.sources)
            text.append(" ").append(function).append(" (").append(amount).append(")");
        return text;
    }
    return "";
}

/// Each rank has a table of 100 MiB, the first site, and a mesh.
Model job(const std::vector<Bytes>& meshes = {10 * kMiB, 10 * kMiB}) {
    analysis::MadeUpProfile made;
    for (std::size_t rank = 0; rank < meshes.size(); ++rank) {
        made.start(static_cast<std::int32_t>(rank)).host = "n1";
        made.allocate({"table", "main#1"}, {{1, 100 * kMiB}});
        made.allocate({"mesh", "main#2"}, {{1, meshes[rank]}});
    }
    return made.model();
}

TEST(Findings, AHealthyRunHasOnlyNotes) {
    const Model model = job();
    for (const Finding& found : findings_of({model, {}})) EXPECT_EQ(found.level, Finding::Level::kNote) << found.title;
}

TEST(Findings, AHostsRanksAddUpAgainstItsLimit) {
    Model model = job({kMiB, kMiB, kMiB});
    EXPECT_THAT(finding(model, "host_limit"), IsEmpty());
    for (read::Process& process : model.processes) {
        process.memory_limit = 1000 * kMiB;
        process.peak_resident = 450 * kMiB;
        process.outside_heap = 45 * kMiB;
    }
    model.processes[2].host = "n2";
    EXPECT_THAT(finding(model, "host_limit"),
                StartsWith("warning: Host n1 peaks at 900 MiB resident, 90% of its limit"));
    EXPECT_THAT(finding(model, "outside_heap"), StartsWith("note: About 135 MiB, or 10% of resident memory"));
    model.processes[1].host = "n3";
    EXPECT_THAT(finding(model, "host_limit"), AllOf(StartsWith("note"), HasSubstr("45%"), HasSubstr("of 3 hosts")));
}

TEST(Findings, TablesThatEveryRankHoldsUnlessTheyAreWritten) {
    Model model = job({kMiB, kMiB, kMiB});
    model.sites[0].equal_bytes = 100 * kMiB;
    EXPECT_THAT(finding(model, "equal_across_ranks"),
                AllOf(HasSubstr("table (100 MiB)"), HasSubstr("save up to 200 MiB"), HasSubstr("--access")));
    model.has_access = true;
    model.sites[0].access.writes = 1;
    EXPECT_THAT(finding(model, "equal_across_ranks"), IsEmpty());
}

TEST(Findings, ImbalanceNamesTheRankAndTheCause) {
    EXPECT_THAT(finding(job({10 * kMiB, 10 * kMiB, 100 * kMiB}), "imbalance"),
                AllOf(StartsWith("warning: Rank 2 holds 1.43 times"), testing::EndsWith(": mesh (60.0 MiB)")));
}

TEST(Findings, ThreadsThatAreNotBound) {
    Model model = job();
    model.processes[0].threads = model.processes[1].threads = 4;
    EXPECT_THAT(finding(model, "unbound_threads"), IsEmpty());
    model.processes[1].unbound_threads = 4;
    EXPECT_THAT(finding(model, "unbound_threads"), HasSubstr("4 of 8 threads are not bound"));

    Model serial = job({kMiB});
    serial.processes[0].threads = serial.processes[0].unbound_threads = 1;
    EXPECT_THAT(finding(serial, "unbound_threads"), IsEmpty());
}

TEST(Findings, FalseSharingNeedsMoreThanAStraySample) {
    Model model = job();
    model.sites[1].access.writes = 400;
    model.sites[1].access.falsely_shared = 2;
    EXPECT_THAT(finding(model, "false_sharing"), IsEmpty());
    model.sites[1].access.falsely_shared = 300;
    EXPECT_THAT(finding(model, "false_sharing"), HasSubstr("mesh (300 samples)"));
    EXPECT_STREQ(findings_of({model, {}}).front().kind, "false_sharing");
}

TEST(Findings, WhatIsHotSharedAndRemote) {
    Model model = job();
    model.sites[0].access = {{.reads = 100, .threads = 4, .remote_share = 0.5}, true};
    model.sites[0].access.shared_share = 1;
    model.sites[1].access = {{.reads = 500, .writes = 400, .threads = 4, .remote_share = 0.5}};
    EXPECT_THAT(finding(model, "hot_objects"), HasSubstr("20.0 MiB get 90% of the accesses"));
    EXPECT_THAT(finding(model, "shared_read_only"), testing::EndsWith(". table (200 MiB)"));
    EXPECT_THAT(finding(model, "remote_access"), HasSubstr("50% of the accesses"));
}

}  // namespace
}  // namespace memplace::report
