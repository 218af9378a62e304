#include "interposer/observe/sample/look_ahead.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <vector>

#include "interposer/arch/x86_64/code/decoder.h"

namespace memplace::sample {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr Address kData = 2 * kTiB;  // never mapped: nothing may read it

constexpr auto kIsData = [](Address address, bool& is_data) { is_data = Range{kData, kData + kGiB}.contains(address); };

Sighting sighting_in(std::vector<std::uint8_t> instructions, const std::vector<std::pair<int, Address>>& registers,
                     Address start = 0) {
    EXPECT_EQ(code::load_decoder(), nullptr);
    static std::vector<std::vector<std::uint8_t>> all_code;  // steps are kept by their address
    instructions.resize(instructions.size() + 16, 0xc3);     // ret
    const std::vector<std::uint8_t>& code = all_code.emplace_back(std::move(instructions));
    ucontext_t context{};
    context.uc_mcontext.gregs[REG_RIP] = reinterpret_cast<greg_t>(code.data() + start);
    for (const auto& [name, value] : registers) context.uc_mcontext.gregs[name] = static_cast<greg_t>(value);
    Sighting sighting;
    look_ahead(context, kIsData, sighting);
    return sighting;
}

std::vector<Address> seen_in(std::vector<std::uint8_t> instructions,
                             const std::vector<std::pair<int, Address>>& registers, Address start = 0) {
    const Sighting sighting = sighting_in(std::move(instructions), registers, start);
    return {sighting.seen().begin(), sighting.seen().end()};
}

TEST(LookAhead, AddsTheIndexToTheArraysStart) {
    // addsd xmm0, [rdi + rax*8]
    EXPECT_THAT(seen_in({0xf2, 0x0f, 0x58, 0x04, 0xc7}, {{REG_RDI, kData}, {REG_RAX, kMiB}}),
                ElementsAre(kData + 8 * kMiB));
}

TEST(LookAhead, FollowsPointersThatLieInMemory) {
    const std::array<Address, 2> box{kData, kData + 64 * kMiB};
    // mov rdx, [rbx + 8]; shl rax, 3; add rdx, rax; mov [rdx], rcx
    EXPECT_THAT(seen_in({0x48, 0x8b, 0x53, 0x08, 0x48, 0xc1, 0xe0, 0x03, 0x48, 0x01, 0xc2, 0x48, 0x89, 0x0a},
                        {{REG_RBX, address_of(box.data())}, {REG_RAX, kMiB}}),
                ElementsAre(kData + 72 * kMiB));
}

TEST(LookAhead, GoesRoundAnInnerLoopAndThenTheOuterOne) {
    // outer: mov rax, [rsi + rdi]; inner: dec ecx; jnz inner; jnz outer; mov rax, [rbx]
    EXPECT_THAT(seen_in({0x48, 0x8b, 0x04, 0x3e, 0xff, 0xc9, 0x75, 0xfc, 0x75, 0xf6, 0x48, 0x8b, 0x03},
                        {{REG_RSI, kData}, {REG_RDI, kMiB}, {REG_RBX, kData + 9 * kMiB}}, 4),
                ElementsAre(kData + kMiB));
}

TEST(LookAhead, SeesArraysOnBothSidesOfInnerLoops) {
    // outer: mov rax, [rsi + rdi]; first: dec ecx; jnz first; mov rax, [rdx + rdi]; second: dec ecx; jnz second;
    // jnz outer; mov rax, [rbx]
    EXPECT_THAT(seen_in({0x48, 0x8b, 0x04, 0x3e, 0xff, 0xc9, 0x75, 0xfc, 0x48, 0x8b, 0x04,
                         0x3a, 0xff, 0xc9, 0x75, 0xfc, 0x75, 0xee, 0x48, 0x8b, 0x03},
                        {{REG_RSI, kData}, {REG_RDX, kData + kMiB}, {REG_RBX, kData + 9 * kMiB}}, 4),
                ElementsAre(kData + kMiB, kData));
}

TEST(LookAhead, SurvivesAWildPointerAndForgetsWhatItCannotKnow) {
    // mov rdx, [rbx]; mov rax, [rdx + rsi]
    EXPECT_THAT(
        seen_in({0x48, 0x8b, 0x13, 0x48, 0x8b, 0x04, 0x32}, {{REG_RBX, 8}, {REG_RDX, kData - kMiB}, {REG_RSI, kMiB}}),
        IsEmpty());
}

TEST(LookAhead, SaysWhenItHasMissedAnAccess) {
    // mov rax, [rdi]; then the same with mov rax, [rax] after it
    EXPECT_FALSE(sighting_in({0x48, 0x8b, 0x07}, {{REG_RDI, kData}}).is_partial);
    EXPECT_TRUE(sighting_in({0x48, 0x8b, 0x07, 0x48, 0x8b, 0x00}, {{REG_RDI, kData}}).is_partial);
}

TEST(LookAhead, CountsOnlyWritesThatNoBranchMaySkip) {
    // mov [rdi], rax; jz +3; mov [rsi], rax
    const Sighting sighting =
        sighting_in({0x48, 0x89, 0x07, 0x74, 0x03, 0x48, 0x89, 0x06}, {{REG_RDI, kData}, {REG_RSI, kData + kMiB}});
    ASSERT_EQ(sighting.count, 2U);
    EXPECT_TRUE(sighting.is_written(0));
    EXPECT_FALSE(sighting.is_written(1));
}

TEST(LookAhead, CountsAWriteBehindABranchOnlyIfThatClosesALoop) {
    // again: mov [rdi], rax; jnz again
    EXPECT_TRUE(sighting_in({0x48, 0x89, 0x07, 0x75, 0xfb}, {{REG_RDI, kData}}, 3).is_written(0));
    // seldom: mov [rdi], rax; jz +2; jnz seldom
    const Sighting sighting = sighting_in({0x48, 0x89, 0x07, 0x74, 0x02, 0x75, 0xf9}, {{REG_RDI, kData}}, 5);
    ASSERT_EQ(sighting.count, 1U);
    EXPECT_FALSE(sighting.is_written(0));
}

TEST(LookAhead, FindsPointersInTheRegisters) {
    ucontext_t context{};
    context.uc_mcontext.gregs[REG_R12] = kData + kMiB;
    Sighting sighting;
    look_at_registers(context, kIsData, sighting);
    EXPECT_THAT(sighting.seen(), ElementsAre(kData + kMiB));
}

}  // namespace
}  // namespace memplace::sample
