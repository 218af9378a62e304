// The subjects are in assembly, so that each has the form that it stands for whatever the compiler.

#include <dlfcn.h>
#include <execinfo.h>
#include <gtest/gtest.h>

#include <stdexcept>
#include <thread>
#include <vector>

#include "interposer/arch/x86_64/code/function_copy.h"
#include "interposer/observe/code/hook.h"
#include "interposer/observe/code/original.h"

asm(R"(
    .macro subject name
    .p2align 4
    .globl \name, \name\()_end
\name:
    .cfi_startproc
    .endm
    .macro end name
\name\()_end:
    .cfi_endproc
    .p2align 4
    .endm
    .pushsection .text

    subject one_byte_steps  # every byte under the jump starts an instruction
    push %rdi; pop %rax; push %rsi; pop %rdx; push %rdx; pop %rsi
    add %rsi, %rax
    ret
    end one_byte_steps

    subject raced
    push %rdi; pop %rax; push %rsi; pop %rdx; push %rdx; pop %rsi
    add %rsi, %rax
    ret
    end raced

    subject entered_inside
    mov %rsi, %rdi
1:  lea 1(%rdi), %rax
    ret
    end entered_inside
    subject jumps_inside
    jmp 1b
    end jumps_inside

    subject loops_to_entry
1:  inc %rsi
    dec %rdi
    jnz 1b
    mov %rsi, %rax
    ret
    end loops_to_entry

    subject only_returns
    ret
    end only_returns

    subject reads_near_data
    cmpl $7, 1f(%rip)
    sete %al
    movzbl %al, %eax
    ret
    end reads_near_data
1:  .long 7

    subject calls_at_once
    push %rax
    .cfi_adjust_cfa_offset 8
    call *%rdi
    pop %rcx
    .cfi_adjust_cfa_offset -8
    ret
    end calls_at_once

    subject switches  # keeps the flags, RCX, RDX and the red zone across the jump
    mov $100, %ecx
    mov $1000, %edx
    movq $10000, -8(%rsp)
    lea 9f(%rip), %r8
    movslq (%r8,%rdi,4), %r9
    add %r8, %r9
    stc
    notrack jmp *%r9
1:  adc $1, %rcx
2:  adc $2, %rcx
    lea (%rcx,%rdx), %rdi
    add -8(%rsp), %rdi
    push %rdi
    .cfi_adjust_cfa_offset 8
    call *%rsi
    pop %rax
    .cfi_adjust_cfa_offset -8
    ret
    end switches
3:  mov $-1, %rax
    ret
9:  .long 1b - 9b, 2b - 9b, 3b - 9b

    subject has_data
    mov (%rdi), %rax
    ret
    .byte 0x06
    end has_data
    .popsection
)");

#define SUBJECT(type, name, ...)       \
    extern "C" type name(__VA_ARGS__); \
    extern "C" const char name##_end[]
#define CODE_OF(name) (Range{reinterpret_cast<Address>(&(name)), address_of(name##_end)})

SUBJECT(long, one_byte_steps, long, long);
SUBJECT(long, raced, long, long);
SUBJECT(long, entered_inside, long, long);
SUBJECT(long, jumps_inside, long);
SUBJECT(long, loops_to_entry, long, long);
SUBJECT(double, only_returns, double);
SUBJECT(long, reads_near_data);
SUBJECT(void, calls_at_once, void (*)());
SUBJECT(long, switches, long, void (*)());
SUBJECT(long, has_data, const long*);

namespace memplace::code {
namespace {

class Rewriting : public testing::Test {
protected:
    static void SetUpTestSuite() {
        ASSERT_STREQ(prepare_hooks(), nullptr);
        ASSERT_STREQ(prepare_copies(), nullptr);
    }

    /// Hooks outlive a test, and so do their counters.
    static std::atomic<long>& count_entries(Range function) {
        auto* entries = new std::atomic<long>(0);
        const auto count = [](void* counter) { ++*static_cast<std::atomic<long>*>(counter); };
        EXPECT_STREQ(hook_entry(function, count, entries), nullptr);
        return *entries;
    }

    static const Listing& copy_of(Address function) {
        const FunctionCopy::Outcome made = FunctionCopy::make(function);
        if (made.copy == nullptr) throw std::runtime_error(made.why_not);
        return made.copy->listing();
    }
};

Address last_caller = 0;
void note_caller() {
    last_caller = address_of(__builtin_return_address(0));
}

TEST_F(Rewriting, HooksRunAtEachEntryAndSurviveACopy) {
    const auto& first = count_entries(CODE_OF(one_byte_steps));
    EXPECT_EQ(one_byte_steps(3, 4), 7);
    const auto& second = count_entries(CODE_OF(one_byte_steps));
    copy_of(CODE_OF(one_byte_steps).begin);
    EXPECT_EQ(one_byte_steps(5, 6), 11);
    EXPECT_EQ(first, 2);
    EXPECT_EQ(second, 1);
}

TEST_F(Rewriting, AJumpIntoThePatchGoesOnAndIsNoEntry) {
    const auto& entries = count_entries(CODE_OF(entered_inside));
    EXPECT_EQ(entered_inside(1, 10), 11);
    EXPECT_EQ(jumps_inside(1), 2);
    EXPECT_EQ(entries, 1);
}

TEST_F(Rewriting, ALoopToTheFirstInstructionIsNoEntry) {
    const auto& entries = count_entries(CODE_OF(loops_to_entry));
    EXPECT_EQ(loops_to_entry(5, 10), 15);
    EXPECT_EQ(entries, 1);
}

TEST_F(Rewriting, AHookLeavesVectorRegistersAndErrnoAlone) {
    static bool has_run = false;
    const auto clobber = [](void*) {
        asm volatile("pxor %%xmm0, %%xmm0" ::: "xmm0");
        errno = EDOM;
        has_run = true;
    };
    ASSERT_STREQ(hook_entry(CODE_OF(only_returns), clobber, nullptr), nullptr);
    errno = 0;
    EXPECT_EQ(only_returns(2.5), 2.5);
    EXPECT_EQ(errno, 0);
    EXPECT_TRUE(has_run);
}

TEST_F(Rewriting, AMovedInstructionFindsItsData) {
    const auto& entries = count_entries(CODE_OF(reads_near_data));
    EXPECT_EQ(reads_near_data(), 1);
    EXPECT_EQ(entries, 1);
}

TEST_F(Rewriting, ACallUnderTheJumpReturnsToTheOriginal) {
    count_entries(CODE_OF(calls_at_once));
    calls_at_once(note_caller);
    EXPECT_EQ(last_caller, CODE_OF(calls_at_once).begin + 3);
    EXPECT_THROW(calls_at_once([] { throw 1; }), int);
}

TEST_F(Rewriting, ThreadsMayRunAFunctionWhileItIsPatched) {
    std::atomic<bool> stops = false;
    std::atomic<long> calls = 0;
    std::atomic<long> wrong = 0;
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
        thread = std::jthread([&] {
            for (long i = 0; !stops; ++i, ++calls) wrong += raced(i, 1) != i + 1;
        });
    }
    while (calls < 100'000) std::this_thread::yield();
    const auto& entries = count_entries(CODE_OF(raced));
    copy_of(CODE_OF(raced).begin);
    while (entries < 100'000) std::this_thread::yield();
    stops = true;
    threads.clear();
    EXPECT_EQ(wrong, 0);
}

TEST_F(Rewriting, AJumpTableLeadsIntoTheCopy) {
    const Listing& listing = copy_of(CODE_OF(switches).begin);
    EXPECT_EQ(switches(0, note_caller), 11104);
    EXPECT_EQ(switches(1, note_caller), 11103);
    EXPECT_TRUE(listing.copy().contains(last_caller));
    EXPECT_EQ(original_of_return(last_caller), CODE_OF(switches).end - 2);
    EXPECT_EQ(switches(2, note_caller), -1) << "a case outside the function";
}

[[gnu::noinline]] void throw_if(int kind) {
    note_caller();
    if (kind == 1) throw std::out_of_range("caught inside");
    if (kind == 2) throw 2;
}

[[gnu::noinline]] int catch_some(int kind, int& cleanups) {
    const std::unique_ptr<int, void (*)(int*)> guard(&cleanups, [](int* count) { ++*count; });
    try {
        throw_if(kind);
        return 0;
    } catch (const std::logic_error&) {
        note_caller();
        return 1;
    }
}

TEST_F(Rewriting, ExceptionsAreCaughtInACopyAndPassThroughIt) {
    const Listing& listing = copy_of(reinterpret_cast<Address>(&catch_some));
    int cleanups = 0;
    EXPECT_EQ(catch_some(0, cleanups), 0);
    EXPECT_EQ(catch_some(1, cleanups), 1);
    EXPECT_TRUE(listing.copy().contains(last_caller)) << "the handler runs in the copy";
    EXPECT_THROW(catch_some(2, cleanups), int);
    EXPECT_EQ(cleanups, 3);
}

[[gnu::noinline]] std::vector<Address> trace() {
    std::vector<Address> frames(64);
    frames.resize(static_cast<std::size_t>(backtrace(reinterpret_cast<void**>(frames.data()), 64)));
    return frames;
}

TEST_F(Rewriting, ABacktraceThroughACopyHasTheSameFrames) {
    std::array<std::vector<Address>, 2> traces;
    for (std::vector<Address>& frames : traces) {
        frames = trace();
        copy_of(reinterpret_cast<Address>(&trace));
    }
    EXPECT_NE(traces[1], traces[0]);
    for (Address& frame : traces[1]) frame = original_of_return(frame);
    EXPECT_EQ(traces[1], traces[0]);
}

[[gnu::noinline]] void* next_malloc() {
    void* found = dlsym(RTLD_NEXT, "malloc");
    note_caller();
    return found;
}

TEST_F(Rewriting, TheLoaderSeesTheOriginalAsItsCaller) {
    void* before = next_malloc();
    const Listing& listing = copy_of(reinterpret_cast<Address>(&next_malloc));
    EXPECT_EQ(next_malloc(), before);
    EXPECT_TRUE(listing.original().contains(last_caller));
}

TEST_F(Rewriting, DoubtfulCodeIsLeftAlone) {
    EXPECT_STREQ(FunctionCopy::make(CODE_OF(has_data).begin).why_not, "it has data or an unknown instruction");
    const long five = 5;
    EXPECT_EQ(has_data(&five), 5);
    EXPECT_STREQ(FunctionCopy::make(address_of(dlsym(RTLD_DEFAULT, "memcpy"))).why_not,
                 "it is part of the C library, as memcpy is");
    EXPECT_STREQ(FunctionCopy::make(address_of(&five)).why_not, "it is generated code, or has been unloaded");
}

}  // namespace
}  // namespace memplace::code
