// Each form of a load, on subjects in assembly. A copy holds other numbers than its original, so a sum tells what was
// read.

#include "interposer/features/replica/steer/rewriter.h"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <utility>
#include <vector>

asm(R"(
    .macro loads name
    .p2align 4
\name:
    .cfi_startproc
    .endm
    .pushsection .text

    loads carries_across  # the flags, RAX, RCX and the red zone are all in use at the load
    movq $1000, -8(%rsp)
    mov $100, %ecx
    mov $10000, %eax
    stc
    adc (%rdi,%rsi,8), %rax
    add %rcx, %rax
    add -8(%rsp), %rax
    ret
    .cfi_endproc

    loads extended  # both registers have a fourth bit, and an immediate follows
    mov %rdi, %r9
    lea 1(%rsi), %r10
    imul $1, -8(%r9,%r10,8), %rcx
    mov %rcx, %rax
    ret
    .cfi_endproc

    loads with_vex
    mov %rdi, %r9
    vmovq (%r9,%rsi,8), %xmm9
    vmovq %xmm9, %rax
    ret
    .cfi_endproc

    loads sums  # it is entered in the middle and left early, and RCX is its second base
    xor %eax, %eax
    mov %rdi, %rcx
    jmp 2f
1:  add (%rdi,%rsi,8), %rax
    add (%rcx), %rax
    test %rsi, %rsi
    jz 3f
2:  dec %rsi
    jns 1b
3:  ret
    .cfi_endproc
    .popsection
)");

extern "C" {
using Subject = long(const long* table, long index);
Subject carries_across, extended, with_vex, sums;
}

namespace memplace::steer {
namespace {

constexpr Address kDistance = 8 * kTiB;
constexpr Address kTable = 30 * kTiB;
constexpr Address kStatic = 31 * kTiB;
constexpr Address kStandIn = kTable + kGiB;
constexpr Address kOther = 32 * kTiB;
constexpr long kOriginalWord = 1;
constexpr long kCopiedWord = 5;
constexpr long kCopiedStaticWord = 7;

CopyTable copy_table;
int faults = 0;

void map_words(Address address, long value) {
    void* page = mmap(reinterpret_cast<void*>(address), 4 * kKiB, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    std::fill_n(static_cast<long*>(page), 16, value);
}

void pass_check_by(int /*signal*/, siginfo_t* /*info*/, void* context) {
    auto& interrupted = *static_cast<ucontext_t*>(context);
    if (rewriter::fault_at(interrupted).kind != rewriter::Fault::Kind::kCheckedLoad) std::abort();
    rewriter::pass_check_by(interrupted);
    ++faults;
}

class Forms : public testing::Test {
protected:
    static void SetUpTestSuite() {
        struct sigaction action{};
        action.sa_sigaction = pass_check_by;
        action.sa_flags = SA_SIGINFO;
        sigaction(SIGSEGV, &action, nullptr);
        ASSERT_TRUE(copy_table.open());
        ASSERT_STREQ(rewriter::prepare(copy_table), nullptr);
        for (const Address original : {kTable, kStatic, kOther}) map_words(original, kOriginalWord);
        copy_table.add(kTable, kTable);
        copy_table.add(kStatic, kStandIn);
    }

    void SetUp() override {
        map_words(kTable + kDistance, kCopiedWord);
        map_words(kStandIn + kDistance, kCopiedStaticWord);
        rewriter::set_distance(kDistance);
        faults = 0;
    }
    void TearDown() override { rewriter::set_distance(0); }

    static void give(Subject* subject, Form form) {
        const auto entry = reinterpret_cast<Address>(subject);
        ASSERT_STREQ(rewriter::examine(entry, [](Address) {}).why_not, nullptr);
        rewriter::rewrite(entry, [&](Address, Form& given) { given = form; });
    }
    static long run(Subject* subject, Address on, long index = 3) {
        return subject(reinterpret_cast<const long*>(on), index);
    }
    static void withdraw(Address stand_in) { munmap(reinterpret_cast<void*>(stand_in + kDistance), 4 * kKiB); }

    /// What each returns beside the word that it reads.
    const std::vector<std::pair<Subject*, long>> single_loads{{carries_across, 11101}, {extended, 0}, {with_vex, 0}};
};

TEST_F(Forms, ACheckedLoadReadsOtherMemoryWithoutAFault) {
    for (const auto& [subject, beside] : single_loads) {
        give(subject, Form::kChecked);
        EXPECT_EQ(run(subject, kTable), beside + kCopiedWord);
        EXPECT_EQ(run(subject, kOther), beside + kOriginalWord);
        EXPECT_EQ(run(subject, kStatic), beside + kOriginalWord);
    }
    EXPECT_EQ(faults, 0);
}

TEST_F(Forms, ARebasedLoadReadsTheCopyOfItsStandIn) {
    for (const auto& [subject, beside] : single_loads) {
        give(subject, Form::kRebased);
        EXPECT_EQ(run(subject, kStatic), beside + kCopiedStaticWord);
        EXPECT_EQ(run(subject, kTable), beside + kCopiedWord);
        EXPECT_EQ(run(subject, kOther), beside + kOriginalWord);
    }
    EXPECT_EQ(faults, 0);
}

TEST_F(Forms, ACheckThatIsOutOfDateCostsOnlyAFault) {
    withdraw(kTable);
    withdraw(kStandIn);
    for (const auto& [subject, beside] : single_loads) {
        give(subject, Form::kChecked);
        EXPECT_EQ(run(subject, kTable), beside + kOriginalWord);
        give(subject, Form::kRebased);
        EXPECT_EQ(run(subject, kStatic), beside + kOriginalWord);
    }
    EXPECT_EQ(faults, 6);
}

TEST_F(Forms, ALoopIsCheckedOnceAtItsEntry) {
    give(sums, Form::kCheckedAtLoop);
    EXPECT_EQ(run(sums, kTable, 10), 20 * kCopiedWord);
    EXPECT_EQ(run(sums, kOther, 10), 20 * kOriginalWord);
    EXPECT_EQ(run(sums, kTable, 0), 0);
    EXPECT_EQ(faults, 0);
    withdraw(kTable);
    EXPECT_EQ(run(sums, kTable, 10), 20 * kOriginalWord);
    EXPECT_EQ(faults, 1);
}

TEST_F(Forms, AFunctionGoesBackToAnEarlierVersion) {
    for (int round = 0; round < 40; ++round) {
        give(extended, round % 2 == 0 ? Form::kDirect : Form::kChecked);
        EXPECT_EQ(run(extended, kTable), kCopiedWord);
    }
    give(extended, Form::kPlain);
    EXPECT_EQ(run(extended, kTable), kOriginalWord);
}

}  // namespace
}  // namespace memplace::steer
