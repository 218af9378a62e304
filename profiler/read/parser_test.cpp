#include "profiler/read/parser.h"

#include <gmock/gmock.h>

#include <cmath>

#include "policy/base/error.h"

namespace memplace::read {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

template <typename Layout>
std::string bytes_of(const Layout& layout) {
    return {reinterpret_cast<const char*>(&layout), sizeof layout};
}

/// A file with one module and one site.
struct File {
    std::string content() const {
        const std::string records = bytes_of(module) + path + bytes_of(site) + more;
        format::Header whole = header;
        whole.used += records.size();
        return bytes_of(whole) + records;
    }

    format::Header header{.flags = format::Header::kFinished, .pid = 7, .duration = kSecond, .program = {'a'}};
    format::ModuleRecord module{.record = {format::Kind::kModule, sizeof(format::ModuleRecord) + 8}};
    std::string path{"/no/app\0", 8};
    format::SiteRecord site{.depth = 1,
                            .identity_depth = 1,
                            .frames = {{{0, 0x1234}}},
                            .allocations = 2,
                            .bytes = 64,
                            .smallest = 32,
                            .largest = 32};
    std::string more;
};

Profile parse(const std::vector<std::string>& contents) {
    Parser parser;
    for (const std::string& content : contents) parser.add("x.heap", content);
    return std::move(parser).finish();
}

void expect_refusal(const std::string& content, const std::string& cause) {
    EXPECT_THAT([&] { parse({content}); }, ThrowsMessage<InputError>(HasSubstr(cause)));
}

TEST(Parser, ProcessesShareModulesAndStacks) {
    File other;
    other.header.pid = 8;
    const Profile profile = parse({File().content(), other.content()});
    ASSERT_EQ(profile.modules.size(), 1);
    EXPECT_EQ(profile.modules[0].path, "/no/app");
    ASSERT_EQ(profile.stacks.size(), 1);
    EXPECT_EQ(profile.stacks[0].frames.at(0).offset, 0x1234);
    EXPECT_EQ(profile.processes.at(1).usages.at(0).bytes, 64);
}

TEST(Parser, SkipsWhatALaterReleaseAdds) {
    File file;
    file.site.record.size += 8;
    file.more = std::string(8, 'x') + bytes_of(format::Record{format::Kind{99}, 16}) + std::string(8, 'y');
    EXPECT_EQ(parse({file.content() + "not yet in use"}).processes.at(0).usages.size(), 1);
}

TEST(Parser, ReadsRecordsFromBeforeTheyGrew) {
    const auto first_part_of = []<typename Layout>(Layout layout) {
        layout.record.size = Layout::kFirstSize;
        return bytes_of(layout).substr(0, Layout::kFirstSize);
    };
    File file;
    file.more = first_part_of(format::RunRecord{.threads = 3, .peak_resident = kGiB}) +
                first_part_of(format::AccessRecord{.site = 0, .stage = 0, .reads = 90, .writes = 10, .revisits = 20});
    const Process process = parse({file.content()}).processes.at(0);
    EXPECT_EQ(process.threads, 3);
    EXPECT_EQ(process.shared_resident, 0);
    const format::AccessRecord& access = process.trace.accesses.at(0);
    EXPECT_EQ(access.revisits_by_size[1][0], 20);
    EXPECT_THAT(access.stalls, testing::ElementsAre(100, 0, 0, 10));
}

TEST(Parser, TellsAnExecFromAKill) {
    File first;
    first.header.flags = 0;
    File second = first;
    second.header.started = 5;
    const Profile profile = parse({second.content(), first.content()});
    EXPECT_EQ(profile.processes.at(0).end, Process::End::kExec);
    EXPECT_EQ(profile.processes.at(1).end, Process::End::kUnknown);
}

TEST(Parser, RefusesForeignFiles) {
    expect_refusal(std::string(2000, 'x'), "x.heap is not a memplace profile");
    expect_refusal("memplace: a log" + std::string(2000, ' '), "x.heap is not a memplace profile");
    File newer;
    newer.header.version = format::kVersion + 1;
    expect_refusal(newer.content(), "use a newer one");
}

TEST(Parser, RefusesEveryTruncation) {
    const std::string content = File().content();
    for (std::size_t size = 0; size < content.size(); ++size) expect_refusal(content.substr(0, size), "x.heap is ");
}

TEST(Parser, BoundsEveryField) {
    const std::vector<void (*)(File&)> damages{
        [](File& file) { file.header.size = 8; },
        [](File& file) { file.header.duration = kForever; },
        [](File& file) { file.header.rank = -2; },
        [](File& file) { file.header.peak_bytes = INFINITY; },
        [](File& file) { file.module.record.size = 0; },
        [](File& file) { file.module.path_offset = 1000; },
        [](File& file) { file.path.back() = 'x'; },
        [](File& file) { file.site.record.size = 16; },
        [](File& file) { file.site.depth = kSiteDepth + 1; },
        [](File& file) { file.site.identity_depth = 2; },
        [](File& file) { file.site.frames[0].module = 1; },
        [](File& file) { file.site.bytes = NAN; },
        [](File& file) { file.site.frees = -1; },
        [](File& file) { file.more = bytes_of(format::SeriesRecord{.site = 1}); },
        [](File& file) { file.more = bytes_of(format::SeriesRecord{.bin = format::kSizeBins}); },
        [](File& file) { file.more = bytes_of(format::LifetimesRecord{}); },
        [](File& file) { file.more = bytes_of(format::ActivityRecord{}); },
        [](File& file) { file.more = bytes_of(format::IterationRecord{}) + bytes_of(format::IterationRecord{}); },
        [](File& file) { file.more = bytes_of(format::PhaseRecord{.time = kForever}); },
        [](File& file) { file.more = bytes_of(format::AccessRecord{.reads = NAN}); },
        [](File& file) { file.more = bytes_of(format::AccessRecord{.stalls_in_time = {.doublings = 64}}); },
        [](File& file) { file.more = bytes_of(format::PagesRecord{.site = 1}); },
    };
    for (const auto damage : damages) {
        File file;
        damage(file);
        expect_refusal(file.content(), "x.heap is damaged");
    }
}

}  // namespace
}  // namespace memplace::read
