#include "profiler/analysis/model.h"

#include <gmock/gmock.h>

#include "profiler/analysis/made_up_profile.h"
#include "profiler/analysis/wording.h"

namespace memplace::analysis {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(Model, MergesTheThreadsOfASite) {
    MadeUpProfile made;
    made.allocate({"region"}, {{3, kMiB}}, {"gomp_thread_start"});
    made.allocate({"region"}, {{1, 2 * kMiB}}, {"GOMP_parallel", "main"});
    const Model model = made.model();
    ASSERT_EQ(model.sites.size(), 1);
    const Site& site = model.sites[0];
    EXPECT_EQ(site.function, "region");
    EXPECT_EQ(model.frames[site.stack().back()].name(), "main");
    EXPECT_EQ(site.totals.allocations, 4);
    EXPECT_EQ(site.totals.peak_bytes, 5 * kMiB);
    EXPECT_EQ(site.totals.smallest, kMiB);
    EXPECT_EQ(site.totals.largest, 2 * kMiB);
}

TEST(Model, PeaksOfRanksAddUpEvenIfTheirClocksDiffer) {
    MadeUpProfile made;
    for (const int rank : {0, 1, 3}) {
        made.start(rank, static_cast<Nanoseconds>(rank) * 100 * kSecond).host = rank == 3 ? "b" : "a";
        made.allocate({"f"}, {{1, kMiB}});
    }
    const Model model = made.model();
    EXPECT_EQ(model.sites.at(0).totals.peak_bytes, 3 * kMiB);
    EXPECT_EQ(model.host_peak_bytes, 2 * kMiB);
    EXPECT_THAT(model.sites[0].ranks, ElementsAre(0, 1, 3));
    EXPECT_THAT(model.warnings, IsEmpty());
}

TEST(Model, PeaksOfAScriptsCommandsAddUpOnlyWhileTheyOverlap) {
    MadeUpProfile made;
    made.start().duration = 100 * kSecond;
    for (const Nanoseconds start : {kSecond, 2 * kSecond, 50 * kSecond}) {
        made.start(format::kNoRank, start);
        made.allocate({"f"}, {{1, kMiB}});
    }
    const Model model = made.model();
    EXPECT_EQ(model.sites.at(0).totals.bytes, 3 * kMiB);
    EXPECT_EQ(model.sites[0].totals.peak_bytes, 2 * kMiB);
    EXPECT_EQ(model.runs, 1);
}

TEST(Model, WarnsOfSeveralRuns) {
    MadeUpProfile made;
    for (const Nanoseconds start : {Nanoseconds{0}, 60 * kSecond}) {
        for (const int rank : {0, 1}) {
            made.start(rank, start);
            made.allocate({"f"}, {{1, kMiB}});
        }
    }
    const Model model = made.model();
    EXPECT_EQ(model.totals.peak_bytes, 2 * kMiB);
    EXPECT_THAT(model.warnings, ElementsAre(HasSubstr("holds 2 runs")));
    EXPECT_FALSE(model.partial);
}

/// Both ranks of two jobs start within a second.
Model two_jobs(const std::string& second_name, std::int32_t second_launcher) {
    MadeUpProfile made;
    for (const int rank : {0, 1}) {
        for (const bool is_second : {false, true}) {
            read::Process& process = made.start(rank, made.profile.processes.size() * kMillisecond);
            process.job = is_second ? second_name : "7";
            process.parent_pid = is_second ? second_launcher : 50;
            process.program = is_second ? "other" : "app";
            made.allocate({"f"}, {{1, kMiB}});
        }
    }
    return made.model();
}

TEST(Model, TellsApartJobsThatRunAtTheSameTime) {
    for (const Model& model : {two_jobs("8", 60), two_jobs("7", 60)}) {
        EXPECT_EQ(model.totals.peak_bytes, 2 * kMiB);
        EXPECT_EQ(model.totals.at_peak_bytes, 2 * kMiB);
        EXPECT_THAT(model.peak_by_rank, ElementsAre(kMiB, kMiB));
        EXPECT_THAT(model.warnings, ElementsAre(AllOf(HasSubstr("holds 2 runs, of app ("), HasSubstr("; other ("))));
    }
}

TEST(Model, TheHostsOfOneJobMayEachHaveANameForIt) {
    MadeUpProfile made;
    for (const int rank : {0, 2, 1, 3}) {
        read::Process& process = made.start(rank);
        process.host = process.job = rank < 2 ? "a" : "b";
        process.parent_pid = 50;
    }
    EXPECT_EQ(made.model().runs, 1);
}

TEST(Model, IsPartialAfterAKillOrALossButNotAfterAnExec) {
    MadeUpProfile made;
    made.start(4).end = read::Process::End::kExec;
    EXPECT_FALSE(made.model().partial);
    made.profile.processes[0].end = read::Process::End::kUnknown;
    EXPECT_THAT(made.model().warnings, ElementsAre(AllOf(HasSubstr("killed"), HasSubstr("app (rank 4, pid 100)"))));
    made.profile.processes[0] = {.truncated = true};
    EXPECT_THAT(made.model().warnings, ElementsAre(HasSubstr("could not grow")));
    made.profile.processes[0] = {};
    made.profile.skipped = {"x.heap is damaged"};
    EXPECT_THAT(made.model().warnings, ElementsAre("the profile is partial: x.heap is damaged"));
    EXPECT_TRUE(made.model().partial);
}

TEST(Model, ShowsOffsetsWhenABinaryIsGone) {
    MadeUpProfile made;
    made.allocate({"f"}, {{}});
    const Model model = build_model(made.profile);
    EXPECT_EQ(model.sites.at(0).function, "");
    EXPECT_EQ(model.label(model.sites[0]), "app+0x0");
    EXPECT_THAT(model.warnings, ElementsAre(HasSubstr("cannot read /made/up/app")));
}

TEST(Wording, Counts) {
    EXPECT_EQ(counted(0.9, "block"), "1 block");
    EXPECT_EQ(counted(999, "block"), "999 blocks");
    EXPECT_EQ(counted(1234567, "process", "processes"), "1,234,567 processes");
}

TEST(Wording, PrintableKeepsTextAndDropsControlsAndBrokenBytes) {
    EXPECT_EQ(printable("größe 大 😀"), "größe 大 😀");
    EXPECT_EQ(printable("a\n\x1b[2J\x7f|\xc2\x9b|\xff|\xe0\x80\x80|\xed\xa0\x80|\xc3"), "a??[2J?|??|?|???|???|?");
}

TEST(Wording, WrapsAtSpaces) {
    const std::string word(60, 'x');
    EXPECT_EQ(wrapped(word + " a " + word + word + " b", "# ", "  "), "# " + word + " a\n  " + word + word + "\n  b\n");
}

}  // namespace
}  // namespace memplace::analysis
