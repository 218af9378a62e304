#include "interposer/api/tally/free_memory.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace memplace::tally {
namespace {

class FreeMemory : public testing::Test {
protected:
    void SetUp() override { put("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:    1000 kB\n"); }
    void TearDown() override { std::filesystem::remove_all(root_); }

    void put(const char* name, const char* text) const {
        std::filesystem::create_directories((root_ / name).parent_path());
        std::ofstream(root_ / name) << text;
    }

    std::filesystem::path root_ = testing::TempDir() + "free-memory-" + std::to_string(getpid());
};

TEST_F(FreeMemory, IsWhatTheHostHasAvailable) {
    put("proc/self/cgroup", "0::/\n");
    EXPECT_EQ(free_memory(root_), 1'024'000);
}

TEST_F(FreeMemory, HeedsTheLimitOfAnEnclosingCgroup) {
    put("proc/self/cgroup", "0::/job/task\n");
    put("sys/fs/cgroup/job/task/memory.max", "max\n");
    put("sys/fs/cgroup/job/memory.max", "5000\n");
    put("sys/fs/cgroup/job/memory.stat", "anon 1000\nfile 3000\n");
    EXPECT_EQ(free_memory(root_), 4000);
}

TEST_F(FreeMemory, HeedsCgroupsOfVersionOne) {
    put("proc/self/cgroup", "5:cpu:/other\n4:memory:/job\n");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    put("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "5000\n");
    put("sys/fs/cgroup/memory/job/memory.stat", "rss 1\ntotal_rss 2000\n");
    EXPECT_EQ(free_memory(root_), 3000);
}

}  // namespace
}  // namespace memplace::tally
