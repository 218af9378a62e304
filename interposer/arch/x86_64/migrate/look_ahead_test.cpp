#include "interposer/features/migrate/look_ahead.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <vector>

#include "interposer/arch/x86_64/code/decoder.h"

namespace memplace::migrate {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr Address kData = 2 * kTiB;  // never mapped: nothing may read it

bool is_data(Address address) {
    return Range{kData, kData + kGiB}.contains(address);
}

std::vector<Address> seen_in(std::vector<std::uint8_t> instructions,
                             const std::vector<std::pair<int, Address>>& registers, Address start = 0) {
    EXPECT_EQ(code::load_decoder(), nullptr);
    static std::vector<std::vector<std::uint8_t>> all_code;  // steps are kept by their address
    instructions.resize(instructions.size() + 16, 0xc3);     // ret
    const std::vector<std::uint8_t>& code = all_code.emplace_back(std::move(instructions));
    ucontext_t context{};
    context.uc_mcontext.gregs[REG_RIP] = reinterpret_cast<greg_t>(code.data() + start);
    for (const auto& [name, value] : registers) context.uc_mcontext.gregs[name] = static_cast<greg_t>(value);
    Observation observation;
    look_ahead(context, is_data, observation);
    return {observation.seen().begin(), observation.seen().end()};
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

TEST(LookAhead, FallsBackOnTheRegisters) {
    EXPECT_THAT(seen_in({}, {{REG_R12, kData + kMiB}}), ElementsAre(kData + kMiB));
}

}  // namespace
}  // namespace memplace::migrate
