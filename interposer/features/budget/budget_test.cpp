#include "interposer/features/budget/budget.h"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>
#include <thread>

#include "interposer/arena/arena.h"
#include "interposer/support/metadata.h"

namespace memplace::budget {
namespace {

using namespace arena;
using plan::Resource;
constexpr Bytes kCell = 64 * kKiB;

TEST(Cells, ACellIsHeldExactlyWhileItHasAPage) {
    constexpr Bytes kPage = 4 * kKiB;
    constexpr Address kFirst = 5 * kGiB - 4 * kMiB;  // across a boundary between regions
    for (const Bytes cell : {kCell, 8 * kCell}) {
        Cells cells(cell);
        std::set<Address> pages;
        std::mt19937 random(1);
        for (int turn = 0; turn < 1000; ++turn) {
            const Address begin = kFirst + random() % 2048 * kPage;
            const Range range{begin, begin + (1 + random() % 200) * kPage};
            const bool occupies = turn % 3 == 0;
            for (Address page = range.begin; page < range.end; page += kPage)
                occupies ? void(pages.insert(page)) : void(pages.erase(page));
            ASSERT_TRUE(!occupies || cells.occupy(range));
            const Range emptied = occupies ? Range{} : cells.vacate(range);
            for (Range run; run = cells.first_run(Cells::kPending, emptied), !run.empty();)
                cells.set(run, Cells::kVacant);

            std::set<Address> held;
            for (const Address page : pages) held.insert(round_down(page, cell));
            ASSERT_EQ(cells.bytes_at(Cells::kPending), held.size() * cell);
            if (held.empty()) continue;
            ASSERT_EQ(cells.first_run(Cells::kPending, Cells::kEverywhere).begin, *held.begin());
            ASSERT_EQ(cells.last_run(Cells::kPending, cell).begin, *held.rbegin());
        }
    }
}

/// Rules that fill DRAM and then a slow tier. Only the accounts are tested here: neither level has nodes.
class Rules {
public:
    Rules(Bytes share, std::initializer_list<plan::Space> spaces)
        : budget(*metadata::create<Budget>(*metadata::create<plan::Tiers>(),
                                           plan::ByResource<Bytes>{{kUnlimited, share, kUnlimited}}, spaces.size())) {
        static const std::array<plan::Level, 2> levels{{{.resource = Resource::kDram}, {}}};
        Account::Caps caps;
        caps.fill(kUnlimited);
        for (const plan::Space space : spaces) {
            auto* placement = metadata::create<plan::Placement>();
            placement->pool = space == plan::Space::kTemporary;
            placement->tiering.levels.point_at(levels);
            placement->tiering.cell = kCell;
            placement->tiering.space = space;
            Arena* arena = arenas_.emplace_back(
                metadata::create<Arena>(*placement, arenas_.size(), [](std::size_t, arena::Trouble, os::Error) {}));
            budget.open_account(arena->backing(), caps);
            arena->join(budget, true);
        }
    }

    /// A block that takes `size` with its slack.
    void* allocate(std::size_t rule, Bytes size) const {
        const Bytes slack = size < kFirstMmapThreshold ? Bytes{0} : span_size_for(size, kSlack, os::page_size()) - size;
        return arenas_[rule]->allocate({size - slack}, cache(rule));
    }
    void release(void* block) const {
        Span& span = *PageMap::owner_of(block);
        arenas_[Heap::of(span).rule]->release(block, span, &cache(Heap::of(span).rule));
    }
    Bytes in_dram(std::size_t rule) const { return budget.account(rule)->held_in(Resource::kDram); }
    Bytes moved(std::size_t rule) const { return budget.account(rule)->moved(); }
    Bytes held(std::size_t rule) const { return in_dram(rule) + budget.account(rule)->held_after(0); }
    const Arena& arena(std::size_t rule) const { return *arenas_[rule]; }

    Budget& budget;

private:
    ThreadCache& cache(std::size_t rule) const {
        thread_local std::map<Arena*, ThreadCache*> caches;
        ThreadCache*& own = caches[arenas_[rule]];
        return *(own != nullptr ? own : own = metadata::create_array<ThreadCache>(1).data());
    }

    std::vector<Arena*> arenas_;
};

constexpr plan::Space kData = plan::Space::kData;

TEST(Budget, TheOrderOfAllocationMakesNoDifference) {
    std::array<std::size_t, 3> order{0, 1, 2};
    do {
        const Rules rules(16 * kMiB, {kData, kData, kData});
        for (const std::size_t rule : order) rules.allocate(rule, 10 * kMiB);
        EXPECT_EQ((std::array{rules.in_dram(0), rules.in_dram(1), rules.in_dram(2)}),
                  (std::array<Bytes, 3>{10 * kMiB, 6 * kMiB, 0}));
    } while (std::ranges::next_permutation(order).found);
}

TEST(Budget, AMigrationSpaceComesBeforeAllRules) {
    const Rules rules(16 * kMiB, {kData});
    EXPECT_EQ(rules.budget.set_aside(plan::Resource::kDram, 12 * kMiB), 12 * kMiB);
    rules.allocate(0, 10 * kMiB);
    EXPECT_EQ(rules.in_dram(0), 4 * kMiB);
    EXPECT_EQ(rules.budget.set_aside(plan::Resource::kDram, kMiB), 0);
}

TEST(Budget, AMigrationSpaceInHbmTakesNoDram) {
    const Rules rules(16 * kMiB, {kData});
    rules.budget.set_aside(plan::Resource::kHbm, 12 * kMiB);
    rules.allocate(0, 10 * kMiB);
    EXPECT_EQ(rules.in_dram(0), 10 * kMiB);
}

TEST(Budget, RoomComesBackOnlyWhenItHasStayedFree) {
    const Rules rules(16 * kMiB, {kData, kData});
    rules.allocate(1, 16 * kMiB);
    rules.release(rules.allocate(0, 12 * kMiB));
    rules.budget.tend(10 * kSecond);
    EXPECT_EQ(rules.in_dram(1), 4 * kMiB);
    rules.budget.tend(20 * kSecond);
    EXPECT_GE(rules.in_dram(1), 16 * kMiB - 4 * kCell);
}

TEST(Budget, ARuleThatComesAndGoesSoonStopsMovingOthers) {
    const Rules rules(16 * kMiB, {kData, kData});
    rules.allocate(1, 16 * kMiB);
    Bytes moved_halfway = 0;
    for (std::size_t second = 0; second < 400; ++second) {
        if (second % 10 == 0) rules.release(rules.allocate(0, 12 * kMiB));
        rules.budget.tend(second * kSecond);
        if (second == 200) moved_halfway = rules.moved(1);
    }
    EXPECT_EQ(rules.moved(1), moved_halfway);
}

TEST(Budget, HoldsUnderThreadsThatAllocateAndFree) {
    constexpr Bytes kShare = 8 * kMiB;
    const Rules rules(kShare, {plan::Space::kTemporary, kData, kData});
    const auto churn = [&](unsigned seed) {
        std::mt19937 random(seed);
        std::array<void*, 32> blocks{};
        for (std::size_t turn = 0; turn < 3000; ++turn) {
            void*& block = blocks[random() % blocks.size()];
            if (block != nullptr) rules.release(block);
            block = rules.allocate(random() % 3, 1 + random() % (Bytes{1} << (10 + random() % 13)));
            if (turn % 100 == 0) rules.budget.tend(turn * kSecond);
        }
    };
    std::thread other(churn, 1);
    churn(2);
    other.join();
    EXPECT_LE(rules.in_dram(0) + rules.in_dram(1) + rules.in_dram(2), kShare);
    for (std::size_t rule = 0; rule < 3; ++rule) {
        const Heap& heap = *rules.arena(rule).heaps().begin();
        const Bytes faulted_in = heap.bytes_in_use() + heap.idle_bytes();
        EXPECT_GE(rules.held(rule), faulted_in);
        EXPECT_LE(rules.held(rule), faulted_in + 64 * kCell);
    }
}

}  // namespace
}  // namespace memplace::budget
