#include "interposer/arena/arena.h"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <map>
#include <random>
#include <set>
#include <thread>

#include "interposer/arena/lanes.h"
#include "interposer/arena/stripes.h"
#include "interposer/os/memory.h"

namespace memplace::arena {
namespace {

TEST(SizeClasses, WasteAtMostAnEighthAndKeepAlignment) {
    for (Bytes size = 1; size <= kLargestSmall; ++size) {
        const Bytes rounded = size_of(class_of(size));
        ASSERT_GE(rounded, size);
        ASSERT_LT(rounded, size + std::max(kQuantum, size / 8));
        ASSERT_EQ(rounded % std::max<Bytes>(size & -size, kQuantum), 0) << size;
    }
}

TEST(Pattern, GivesEachPageToOneStripeInProportion) {
    const std::array<plan::Stripe, 2> weights{{{0, 3}, {1, 1}}};
    plan::Array<plan::Stripe> stripes;
    stripes.point_at(weights);
    const Range range{5 * kMiB + 4096, 9 * kMiB + 4096};
    for (const Pattern& pattern :
         {Pattern{stripes, 0, 4 * 4096, 4096}, Pattern{stripes, range.begin, range.size() / 3 + 1, 4096}}) {
        std::map<Address, std::size_t> owners;
        std::array<double, 2> pages{};
        for (std::size_t stripe = 0; stripe < 2; ++stripe) {
            pattern.for_each_part(range, stripe, [&](Range part) {
                for (Address page = part.begin; page < part.end; page += 4096, ++pages[stripe]) {
                    EXPECT_TRUE(range.contains(page) && page % 4096 == 0 && owners.emplace(page, stripe).second);
                }
            });
        }
        EXPECT_EQ(owners.size(), 1024);
        EXPECT_NEAR(pages[1], 256, 3);
    }
}

/// Arenas live for ever, as in a program.
class Subject {
public:
    explicit Subject(void (*configure)(plan::Placement&)) {
        auto* placement = metadata::create<plan::Placement>();
        configure(*placement);
        arena = metadata::create<Arena>(*placement, std::size_t{0}, [](std::size_t, Trouble, os::Error) {});
    }

    char* allocate(const Request& request) const { return static_cast<char*>(arena->allocate(request, cache())); }
    void release(void* block) const { arena->release(block, *PageMap::owner_of(block), &cache()); }
    char* move_here(void* block, Bytes size) const {
        return static_cast<char*>(arena->move_here(block, *PageMap::owner_of(block), {size}, cache()));
    }
    Heap& heap() const { return *arena->heaps().begin(); }

    Arena* arena;

private:
    ThreadCache& cache() const {
        thread_local std::map<Arena*, ThreadCache*> caches;
        ThreadCache*& own = caches[arena];
        return *(own != nullptr ? own : own = metadata::create_array<ThreadCache>(1).data());
    }
};

void as_pool(plan::Placement& placement) {
    placement.pool = true;
}
void as_plain(plan::Placement&) {}
void as_first_touch(plan::Placement& placement) {
    placement.by_first_touch = true;
}
void as_first_touch_pool(plan::Placement& placement) {
    placement.pool = placement.by_first_touch = true;
}
void as_huge(plan::Placement& placement) {
    placement.huge_pages = plan::HugePages::kTransparent;
    placement.huge_by_default = true;
}
void as_reserved(plan::Placement& placement) {  // with none reserved, it still keeps to their rules
    placement.huge_pages = plan::HugePages::kReserved;
    placement.reserved_page = 2 * kMiB;
}

Bytes resident_in(const void* block, Bytes size) {
    std::vector<unsigned char> pages(size / os::page_size());
    if (mincore(reinterpret_cast<void*>(round_down(address_of(block), os::page_size())), size, pages.data()) != 0)
        return 0;  // not mapped any more
    return static_cast<Bytes>(std::ranges::count_if(pages, [](unsigned char page) { return (page & 1) != 0; })) *
           os::page_size();
}

/// Random requests against a model that knows which bytes each live block owns and holds.
void check_against_model(const Subject& subject, unsigned seed) {
    std::mt19937_64 random(seed);
    std::map<char*, Bytes> live;
    const auto random_size = [&] { return random() % (Bytes{1} << (random() % 50 == 0 ? 26 : random() % 21)); };
    const auto marked_bytes = [](char* block, Bytes size, const auto& each) {
        for (Bytes at = 0; at < size; at += size > 64 * kKiB ? size / 8 : Bytes{509}) each(block[at]);
        if (size > 0) each(block[size - 1]);
    };
    const auto mark_of = [](const char* block) { return static_cast<char>(address_of(block) / 16 % 127 + 1); };
    const auto enter = [&](char* block, Bytes size) {
        const auto entry = live.insert_or_assign(block, size).first;
        const Bytes usable = usable_size(*PageMap::owner_of(block));
        ASSERT_GE(usable, size);
        ASSERT_TRUE(std::next(entry) == live.end() || block + usable <= std::next(entry)->first);
        ASSERT_TRUE(entry == live.begin() || std::prev(entry)->first + std::prev(entry)->second <= block);
        marked_bytes(block, size, [&](char& byte) { byte = mark_of(block); });
    };
    for (int step = 0; step < 4000 && !testing::Test::HasFailure(); ++step) {
        if (random() % 200 >= live.size()) {
            const Request request{random_size(), random() % 8 == 0 ? Bytes{kQuantum << random() % 19} : kQuantum,
                                  random() % 2 == 0, random() % 4};
            char* block = subject.allocate(request);
            ASSERT_TRUE(block != nullptr && address_of(block) % request.alignment == 0 && !live.contains(block));
            if (request.zeroed || request.size >= kLargestMmapThreshold)
                marked_bytes(block, request.size, [](char byte) { ASSERT_EQ(byte, 0); });
            enter(block, request.size);
            continue;
        }
        const auto [block, size] = *std::next(live.begin(), static_cast<long>(random() % live.size()));
        marked_bytes(block, size, [mark = mark_of(block)](char byte) { ASSERT_EQ(byte, mark); });
        const Bytes wanted = random() % 4 == 0 ? random_size() + 1 : 0;
        if (wanted > 0 && subject.arena->resize(*PageMap::owner_of(block), wanted)) {
            enter(block, wanted);
            continue;
        }
        char* moved = wanted > 0 ? subject.move_here(block, wanted) : nullptr;
        if (wanted >= size && moved != nullptr)
            marked_bytes(moved, size, [mark = mark_of(block)](char byte) { ASSERT_EQ(byte, mark); });
        live.erase(block);
        subject.release(block);
        if (moved != nullptr) enter(moved, wanted);
    }
    for (const auto& [block, size] : live) subject.release(block);
}

void check_each_kind_on_two_threads() {
    unsigned seed = 0;
    for (const auto configure : {as_pool, as_plain, as_first_touch, as_first_touch_pool, as_huge, as_reserved}) {
        const Subject subject(configure);
        std::thread other(check_against_model, subject, ++seed);
        check_against_model(subject, ++seed);
        other.join();
    }
}

TEST(Arena, AgreesWithAModelOnTwoThreads) {
    check_each_kind_on_two_threads();
}

/// The kernel then picks the addresses, and gives out again what a heap has unmapped.
void check_without_lanes() {
    while (!claim_lane(1).empty()) continue;
    check_each_kind_on_two_threads();
    _exit(testing::Test::HasFailure() ? 1 : 0);
}

TEST(ArenaDeathTest, AgreesWithAModelWithoutLanes) {
    EXPECT_EXIT(check_without_lanes(), testing::ExitedWithCode(0), "");
}

/// Two threads pass blocks through shared slots. Each is freed by whoever finds it, after a move to the other arena.
TEST(Arena, BlocksSurviveChangesOfThreadAndArena) {
    const std::array subjects{Subject(as_pool), Subject(as_first_touch)};
    std::array<std::atomic<Bytes*>, 32> slots{};  // a block starts with its number of words, and ends with it too
    const auto retire = [&](Bytes* block, bool is_first) {
        const Bytes words = block[0];
        const Subject& home = subjects[words % 2];
        const Subject& other = subjects[1 - words % 2];
        auto* moved = reinterpret_cast<Bytes*>(other.move_here(block, words * sizeof(Bytes)));
        EXPECT_TRUE(moved[0] == words && moved[words - 1] == words);
        is_first ? home.release(block) : home.arena->release(block, *PageMap::owner_of(block), nullptr);
        other.release(moved);
    };
    const auto work = [&](unsigned seed) {
        std::mt19937_64 random(seed);
        for (int step = 0; step < 2000; ++step) {
            const Bytes words = 1 + random() % (Bytes{1} << random() % 17);
            auto* block = reinterpret_cast<Bytes*>(subjects[words % 2].allocate({words * sizeof(Bytes)}));
            block[0] = block[words - 1] = words;
            if (Bytes* old = slots[random() % slots.size()].exchange(block)) retire(old, seed == 1);
            Heap& heap = subjects[words % 2].heap();
            if (step % 100 == 0)
                heap.release_idle(kUnlimited, seed == 1 ? Heap::Caller::kProgram : Heap::Caller::kHelper);
            if (step % 300 == 0) heap.finish_releases();
        }
    };
    std::thread other(work, 1);
    work(2);
    other.join();
    for (Bytes* block : slots) retire(block, true);
}

TEST(Arena, OwnsOnlyItsLiveBlocks) {
    const Subject subject(as_pool);
    char* block = subject.allocate({kMiB});
    const auto foreign = std::make_unique<char[]>(kMiB);
    EXPECT_NE(PageMap::owner_of(block), nullptr);
    EXPECT_EQ(PageMap::owner_of(foreign.get()), nullptr);
    EXPECT_EQ(PageMap::owner_of(nullptr), nullptr);
    subject.release(block);
    EXPECT_EQ(PageMap::owner_of(block), nullptr);
}

constexpr Address kSite = 0x1000;

/// Allocates, fills and frees blocks, and returns how much of them is resident then.
Bytes kept_of_round(const Subject& subject, Bytes size, std::size_t count) {
    std::vector<void*> blocks(count);
    for (void*& block : blocks) block = std::memset(subject.allocate({.size = size, .caller = kSite}), 1, size);
    for (void* block : blocks) subject.release(block);
    Bytes kept = 0;
    for (void* block : blocks) kept += resident_in(block, size);
    return kept;
}

TEST(Arena, OnlyAPoolKeepsFreedPages) {
    for (const auto configure : {as_pool, as_plain, as_first_touch}) {
        const Subject subject(configure);
        EXPECT_EQ(kept_of_round(subject, 2 * kMiB, 12), 0) << "the site has not come back yet";
        const Bytes kept = kept_of_round(subject, 2 * kMiB, 12);
        EXPECT_GE(kept, configure == as_pool ? 24 * kMiB : Bytes{0});
        EXPECT_LE(kept, configure == as_pool ? 24 * kMiB : configure == as_plain ? 5 * kMiB : Bytes{0});
    }
}

TEST(Arena, APoolStaysNearItsPeakWhenItsGapsDoNotFit) {
    const Subject subject(as_pool);
    kept_of_round(subject, 2 * kMiB, 1);
    std::vector<void*> blocks;
    for (int i = 0; i < 32; ++i) {
        blocks.push_back(std::memset(subject.allocate({.size = 2 * kMiB, .caller = kSite}), 1, 2 * kMiB));
        subject.allocate({64 * kKiB});
    }
    for (void* block : blocks) subject.release(block);
    EXPECT_GE(subject.heap().idle_bytes(), 64 * kMiB);
    subject.allocate({60 * kMiB});
    EXPECT_LE(subject.heap().idle_bytes(), 13 * kMiB);
}

TEST(Arena, ABlockThatTheProgramHasAlteredIsNotKept) {
    const Subject subject(as_pool);
    char* block = static_cast<char*>(std::memset(subject.allocate({64 * kKiB, os::page_size()}), 1, 64 * kKiB));
    PageMap::mark({address_of(block), address_of(block) + 1}, PageMap::Mark::kProtected);
    ASSERT_EQ(mprotect(block, 1, PROT_NONE), 0);
    subject.release(block);
    EXPECT_EQ(block[0], 0);
}

TEST(BlockLayout, LeavesSlackAndStaggersStarts) {
    for (const Bytes page : {4 * kKiB, 64 * kKiB}) {
        for (const Bytes size :
             std::initializer_list<Bytes>{32 * kKiB, 36 * kKiB - 128, 36 * kKiB - 1, 128 * kKiB, kMiB - 1, 64 * kMiB}) {
            for (Bytes alignment = kQuantum; alignment <= page; alignment *= 2) {
                std::set<Bytes> offsets;
                for (std::size_t turn = 0; turn < 32; ++turn) {
                    const auto [span, offset] = lay_out_block(size, alignment, page, turn);
                    ASSERT_TRUE(offset >= kSlack && offset % alignment == 0 && offset + size + kSlack <= span);
                    offsets.insert(offset);
                }
                if (std::has_single_bit<std::uint64_t>(size) && alignment <= kSlack) {
                    EXPECT_EQ(offsets.size(), 32);
                }
            }
        }
    }
}

TEST(Arena, FreeingSmallBlocksDoesNotWriteToThem) {
    const Subject subject(as_pool);
    std::vector<char*> blocks(4096);
    for (char*& block : blocks) block = subject.allocate({16});
    ASSERT_EQ(blocks.back() - blocks.front(), 4095 * 16) << "they are packed";
    mprotect(blocks.front(), 64 * kKiB, PROT_NONE);
    for (char* block : blocks) subject.release(block);
    mprotect(blocks.front(), 64 * kKiB, PROT_READ | PROT_WRITE);
}

TEST(Arena, AnImpossibleRequestFailsAndLeavesItWorking) {
    const Subject subject(as_pool);
    for (const Bytes size : {kUnlimited, kUnlimited / 2, 100 * kTiB}) EXPECT_EQ(subject.allocate({size}), nullptr);
    EXPECT_NE(subject.allocate({kMiB}), nullptr);
}

TEST(IndexedArena, EntersItsBlocksAndSlabsWhileTheyAreInUse) {
    const Subject subject(as_plain);
    auto& objects = *metadata::create<object::Index>();
    subject.arena->index_in(objects);
    const auto object_at = [&](const char* byte) { return objects.find(object::Level::kPages, address_of(byte)); };

    char* small = subject.allocate({64});
    EXPECT_EQ(object_at(small).value().range, PageMap::owner_of(small)->range);

    const site::Site site;
    char* large = subject.allocate({.size = 64 * kMiB, .site = &site});
    const object::Object found = object_at(large + 60 * kMiB).value();
    EXPECT_TRUE(found.block == address_of(large) && found.site == &site && found.rule == 0U);
    EXPECT_EQ(found.place, &subject.arena->backing().placement());

    ASSERT_TRUE(subject.arena->resize(*PageMap::owner_of(large), 40 * kMiB));
    EXPECT_FALSE(object_at(large + 60 * kMiB));
    ASSERT_TRUE(subject.arena->resize(*PageMap::owner_of(large), 62 * kMiB));
    EXPECT_TRUE(object_at(large + 60 * kMiB));
    subject.release(large);
    EXPECT_FALSE(object_at(large));
}

}  // namespace
}  // namespace memplace::arena
