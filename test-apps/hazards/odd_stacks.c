// Allocates where the stack cannot be walked in the usual way, or is not the one that it was.
#include <alloca.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "test-apps/hazards/common.h"

void call_without_tables(Function function);

enum { kStackSize = 64 * 1024, kGuardSize = 64 * 1024 };

static jmp_buf jump;
static ucontext_t main_context, fiber_context;

static void allocate(void) {
    churn(0, 20);
    check_and_free(marked_block(2 * kMiB, 0), 2 * kMiB, 0);
}

__attribute__((noinline)) static void descend_and_jump(size_t depth) {
    mark(alloca(16 + depth * 48), 16, 0);
    if (depth > 0) descend_and_jump(depth - 1);
    allocate();
    if (depth == 0) longjmp(jump, 1);
}

static void jump_out_of(size_t depth) {
    if (setjmp(jump) == 0) descend_and_jump(depth);
    allocate();
}

static void fiber(void) {
    allocate();
    swapcontext(&fiber_context, &main_context);
    allocate();
}

static void run_fiber(void* stack) {
    getcontext(&fiber_context);
    fiber_context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = kStackSize};
    fiber_context.uc_link = &main_context;
    makecontext(&fiber_context, fiber, 0);
    for (int turn = 0; turn < 2; ++turn) {
        swapcontext(&main_context, &fiber_context);
        allocate();
    }
}

static void handle(int number) {
    (void)number;
    allocate();
}

static void run_handler(void* stack) {
    CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = kStackSize}, NULL) == 0);
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK}, NULL) == 0);
    raise(SIGUSR1);
    CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
}

int main(void) {
    for (size_t depth = 0; depth < 200; depth += 13) jump_out_of(depth);
    call_without_tables(allocate);

    // Stacks lie between guards, at shifting places, and are gone by the time that the next one is used.
    const size_t span = kStackSize + 2 * kGuardSize;
    char* region = mmap(NULL, 2 * span, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(region != MAP_FAILED);
    for (size_t round = 0; round < 8; ++round) {
        char* stack = region + kGuardSize + round % 2 * span;
        CHECK(mprotect(stack, kStackSize, PROT_READ | PROT_WRITE) == 0);
        (round % 4 < 2 ? run_fiber : run_handler)(stack);
        CHECK(mprotect(stack, kStackSize, PROT_NONE) == 0);
    }

    void* heap_stack = malloc(kStackSize);
    run_fiber(heap_stack);
    free(heap_stack);
    puts("done");
}
