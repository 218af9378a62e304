#include "interposer/support/lock.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "interposer/os/process.h"
#include "interposer/support/helper_threads.h"

namespace memplace {
namespace {

enum Verdict : std::uint8_t { kWrong, kRight, kGaveUp };

/// Forks through the gate, and returns what the child makes of `judge`, which learns whether its state is whole.
int fork_and(const auto& meanwhile, const auto& judge) {
    fork_gate::before_fork();
    meanwhile();
    const pid_t child = fork();
    if (child == 0) _exit(static_cast<int>(judge(fork_gate::after_fork_in_child())));
    fork_gate::after_fork_in_parent();
    int status = 0;
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : kWrong;
}

TEST(ForkGate, AChildNeverTrustsAHalfMadeChangeAndSeldomGivesUp) {
    Mutex mutex;
    std::array<volatile long, 2> equal{};
    std::atomic<long> changes{0};
    std::atomic<bool> stop{false};
    const auto change = [&] {
        while (!stop) {
            const Lock lock(mutex);
            for (volatile long& number : equal) number = number + 1;
            ++changes;
        }
    };
    std::array<std::thread, 2> threads{std::thread(change), std::thread(change)};
    const auto judge = [&](bool whole) {
        return !whole ? kGaveUp : (Lock(mutex), equal[0] == equal[1]) ? kRight : kWrong;
    };
    int whole_children = 0;
    for (int i = 0; i < 100; ++i) {
        for (const long before = changes; changes == before;) std::this_thread::yield();  // each fork is contended
        const int verdict = fork_and([] {}, judge);
        EXPECT_TRUE(verdict == kRight || verdict == kGaveUp);
        whole_children += verdict == kRight ? 1 : 0;
    }
    // A child gives up only if the fork has kept a thread waiting for 20 ms, as it may on a loaded machine.
    EXPECT_GE(whole_children, 50);
    stop = true;
    for (std::thread& thread : threads) thread.join();
    EXPECT_EQ(equal[0], equal[1]);
    EXPECT_EQ(fork_and([] {}, [](bool whole) { return whole; }), kRight);
}

TEST(ForkGate, LetsAThreadThroughThatTheForkWaitsForAndTellsTheChild) {
    Mutex mutex;
    std::atomic<int> step{0};
    std::thread holder([&] {
        step.wait(0);
        const Lock lock(mutex);
        step = 2;
        step.notify_all();
        step.wait(2);
    });
    const auto wait_for_holder = [&] {
        step = 1;
        step.notify_all();
        step.wait(1);
    };
    EXPECT_EQ(fork_and(wait_for_holder, [](bool whole) { return !whole; }), kRight);
    step = 3;
    step.notify_all();
    holder.join();
}

TEST(ForkGate, KeepsAHelperOutOfASlowFork) {
    static Mutex mutex;
    static std::atomic<bool> has_entered;
    has_entered = false;
    const auto enter = [](void*) -> void* {
        const Lock lock(mutex);
        has_entered = true;
        return nullptr;
    };
    const auto dawdle = [&] {
        ASSERT_TRUE(helper_threads::start(enter, nullptr));
        os::sleep(300 * kMillisecond);
    };
    EXPECT_EQ(fork_and(dawdle, [](bool whole) { return whole && !has_entered; }), kRight);
    while (!has_entered) os::sleep(kMillisecond);
}

}  // namespace
}  // namespace memplace
