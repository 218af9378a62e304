#include "interposer/site/sites.h"

#include <alloca.h>
#include <execinfo.h>
#include <gtest/gtest.h>

#include "interposer/site/unwinder.h"
#include "interposer/support/metadata.h"

namespace memplace::site {
namespace {

/// The walk from the caller of `observe`, beside libgcc's own.
struct Sighting {
    const Site* site;
    bool was_recalled;
    std::vector<Address> ours;
    std::vector<Address> reference;
};

[[gnu::noinline]] Sighting observe() {
    static const plan::Plan plan;
    static Sites* const sites =
        (loader::prepare_loader_queries(), load_unwinder(), metadata::create<Sites>(plan, 0U, true, Range{}));
    static Finder& finder = metadata::create_array<Finder>(1)[0];
    const Caller caller = own_caller();
    Sighting sighting{.was_recalled = sites->recall(caller, finder) != nullptr};
    sighting.site = &sites->find(caller, finder);
    for (const Frame* frame : sighting.site->stack.view()) sighting.ours.push_back(frame->code);
    std::array<void*, kSiteDepth + 2> frames{};  // with this function's own, and that of a sanitizer's backtrace
    for (void* frame : std::span(frames).first(static_cast<std::size_t>(backtrace(frames.data(), frames.size())))) {
        const bool is_reached = !sighting.reference.empty() || frame == __builtin_return_address(0);
        if (is_reached && sighting.reference.size() < kSiteDepth) sighting.reference.push_back(address_of(frame));
    }
    return sighting;
}

void keep(const void* pointer) {
    asm volatile("" : : "r"(pointer) : "memory");
}

template <int kCopy>
[[gnu::noinline]] Sighting plain_frame(Sighting (*inner)()) {
    Sighting sighting = inner();
    keep(reinterpret_cast<const void*>(kCopy));
    return sighting;
}

[[gnu::noinline]] Sighting variable_frame(std::size_t size) {
    keep(std::memset(alloca(size), 0, 1));
    Sighting sighting = observe();
    keep(&sighting);
    return sighting;
}

[[gnu::noinline]] Sighting realigned_frame(std::size_t size) {
    alignas(256) const std::array<char, 8> aligned{};
    keep(&aligned);
    keep(std::memset(alloca(size), 0, 1));
    Sighting sighting = variable_frame(size);
    keep(&aligned);
    return sighting;
}

TEST(Sites, AgreeWithLibgccThroughEveryKindOfFrame) {
    for (const Sighting& sighting : {observe(), plain_frame<0>(observe), variable_frame(100), realigned_frame(100)}) {
        EXPECT_GT(sighting.ours.size(), 8);
        EXPECT_EQ(sighting.ours, sighting.reference);
    }
}

TEST(Sites, TheMemoTellsCallersOfOneWrapperApart) {
    const auto wrapper = [] { return plain_frame<0>(observe); };
    std::vector<Sighting> sightings;
    for (const auto outer : {plain_frame<1>, plain_frame<1>, plain_frame<2>, plain_frame<1>}) {
        sightings.push_back(outer(wrapper));
        EXPECT_EQ(sightings.back().ours, sightings.back().reference);
    }
    EXPECT_TRUE(sightings[1].was_recalled);
    EXPECT_NE(sightings[2].site->id, sightings[0].site->id);
    EXPECT_EQ(sightings[3].site, sightings[0].site);
}

/// Reaches one stack pointer from two depths, so that the deeper call's return addresses linger in the other's alloca.
[[gnu::noinline]] Sighting down_to(Address floor, int depth) {
    const char here = 0;
    Sighting sighting = depth > 0 ? down_to(floor, depth - 1) : variable_frame(address_of(&here) - floor);
    keep(&here);
    return sighting;
}

TEST(Sites, TheMemoIsNotFooledByStaleFrames) {
    const Address floor = address_of(__builtin_frame_address(0)) - 16 * kKiB;
    for (const int depth : {20, 0, 3, 0}) {
        const Sighting sighting = down_to(floor, depth);
        EXPECT_EQ(sighting.ours, sighting.reference) << depth;
    }
}

}  // namespace
}  // namespace memplace::site
