// Each copy holds another number than the original, so a read tells where it came from.

#include "interposer/features/replica/steer/steering.h"

#include <gtest/gtest.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <vector>

#include "interposer/arch/x86_64/code/function_copy.h"
#include "interposer/features/replica/steer/shadows.h"
#include "interposer/os/clock.h"

namespace memplace::steer {
namespace {

constexpr Bytes kTableSize = 4 * kKiB;
constexpr int kInOriginal = 7;
constexpr int kInFirstCopy = 100;

std::array<std::uint8_t, CPU_SETSIZE> copy_of_cpu{};
bool copies_exist = false;
std::optional<unsigned> last_sampled_copy;

[[gnu::noinline]] int read_often(const volatile int* entry) {
    int value = 0;
    for (int i = 0; i < 100'000; ++i) {
        __builtin_prefetch(const_cast<const int*>(entry));
        __builtin_prefetch(const_cast<const int*>(entry) + kGiB);
        value = *entry;
    }
    return value;
}

class Steered : public testing::Test {
protected:
    static void SetUpTestSuite() {
        const auto memory_at = [](Address address) {
            if (address - address_of(table()) >= kTableSize) return Memory::kOther;
            return copies_exist ? Memory::kCopied : Memory::kUnsealed;
        };
        const auto on_read = [](const Read& read) { last_sampled_copy = read.copy; };
        ASSERT_STREQ(start({2, copy_of_cpu, memory_at, on_read}), nullptr);
        fill(layout().originals().begin, kInOriginal);
    }

    void SetUp() override {
        copy_of_cpu.fill(0);
        for (unsigned copy = 0; copy < 2; ++copy) fill(address_of_copy(copy), kInFirstCopy + static_cast<int>(copy));
        copies_exist = true;
        show(address_of(table()), address_of(table()));
        expect_new_reads();
        ASSERT_TRUE(comes_to_read(kInFirstCopy));
    }

    static const int* table() { return static_cast<const int*>(layout().originals().data()); }
    static Address address_of_copy(unsigned copy) { return layout().originals().begin + layout().distance(copy); }

    static int* map_at(Address address, int access) {
        return static_cast<int*>(
            mmap(reinterpret_cast<void*>(address), kTableSize, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
    }
    static void fill(Address address, int value) { *map_at(address, PROT_READ | PROT_WRITE) = value; }

    template <typename Condition>
    static bool comes_to(const Condition& holds) {
        for (const Nanoseconds deadline = os::now() + 120 * kSecond; os::now() < deadline; work()) {
            if (holds(read_often(table()))) return true;
        }
        return false;
    }
    static bool comes_to_read(int wanted) {
        return comes_to([&](int value) { return value == wanted; });
    }
};

TEST_F(Steered, AThreadFollowsItsCpuToAnotherCopy) {
    copy_of_cpu.fill(1);
    EXPECT_TRUE(comes_to_read(kInFirstCopy + 1));
    EXPECT_TRUE(comes_to([](int) { return last_sampled_copy == 1U; }));
    EXPECT_GE(counts().loads, 1U);
}

TEST_F(Steered, OnlyThePrefetchOfTheTableGoesToItsCopy) {
    const auto prefixes = [] {
        const code::FunctionCopy& copy = *code::FunctionCopy::of(reinterpret_cast<Address>(&read_often));
        std::vector<code::Byte> found;
        for (const code::Line& line : copy.listing().lines()) {
            if (line.is_prefetch) found.push_back(copy.prefix(line));
        }
        return found;
    };
    EXPECT_TRUE(comes_to([&](int) { return prefixes() == std::vector{code::kGsPrefix, code::kIdlePrefix}; }));
}

TEST_F(Steered, AWithdrawnCopyIsNeverReadAgain) {
    copies_exist = false;
    map_at(address_of_copy(0), PROT_NONE);
    EXPECT_EQ(read_often(table()), kInOriginal);
}

TEST_F(Steered, ASteeredLoadStillReadsAllOtherMemory) {
    const int on_stack = 1;
    static const int in_executable = 2;
    constexpr Address kLow = kGiB;
    fill(kLow, 3);
    int expected = 0;
    for (const int* other : {&on_stack, &in_executable, reinterpret_cast<const int*>(kLow)}) {
        ASSERT_TRUE(comes_to_read(kInFirstCopy));
        EXPECT_EQ(read_often(other), ++expected);
    }
}

TEST_F(Steered, AForkedChildReadsTheOriginal) {
    const pid_t child = fork();
    if (child == 0) {
        after_fork_in_child();
        _exit(read_often(table()));
    }
    int status = 0;
    waitpid(child, &status, 0);
    EXPECT_EQ(WEXITSTATUS(status), kInOriginal);
}

TEST_F(Steered, AMappingInTheShadowsIsNoticed) {
    EXPECT_TRUE(shadows_hold(layout()));
    map_at(layout().distance(0), PROT_READ);
    EXPECT_FALSE(shadows_hold(layout()));
    map_at(layout().distance(0), PROT_NONE);
}

}  // namespace
}  // namespace memplace::steer
