// Tells from outside which memory a running process reads. It stops each thread now and then with ptrace, steps it, and
// asks the kernel on which node lies each page that it has read.
//
// Usage: watch-reads PID STEPS     Takes STEPS steps in each thread that runs, and prints for each read
//                                  "CODE ADDRESS STACK_POINTER CPU NODE", the first three in hexadecimal.
#define _GNU_SOURCE
#include <Zydis/Zydis.h>
#include <dirent.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kStepsInBurst = 40, kMostIdleLooks = 100, kTrapFlag = 0x100 };

typedef struct user_regs_struct Registers;

// The CPU of a thread that is running or ready to; otherwise -1.
static int cpu_of(pid_t thread) {
    char text[1024];
    snprintf(text, sizeof text, "/proc/%d/task/%d/stat", thread, thread);
    FILE* file = fopen(text, "r");
    if (file == NULL) exit(0);
    const char* field = fgets(text, sizeof text, file) == NULL ? NULL : strrchr(text, ')');
    fclose(file);
    if (field == NULL || field[2] != 'R') return -1;
    for (int number = 2; number < 39; ++number) field = strchr(field + 1, ' ');
    return atoi(field);
}

// Threads that have taken another name than the process's are libraries' helpers.
static bool has_name_of(const char* thread, const char* process) {
    char names[2][32] = {0};
    for (int i = 0; i < 2; ++i) {
        char path[300];
        snprintf(path, sizeof path, "/proc/%s/comm", i == 0 ? thread : process);
        FILE* file = fopen(path, "r");
        const bool is_read = file != NULL && fgets(names[i], sizeof names[i], file) != NULL;
        if (file != NULL) fclose(file);
        if (!is_read) return false;
    }
    return strcmp(names[0], names[1]) == 0;
}

static uint64_t value_of(ZydisRegister name, const Registers* r) {
    const uint64_t values[] = {r->rax, r->rcx, r->rdx, r->rbx, r->rsp, r->rbp, r->rsi, r->rdi,
                               r->r8,  r->r9,  r->r10, r->r11, r->r12, r->r13, r->r14, r->r15};
    return name >= ZYDIS_REGISTER_RAX && name <= ZYDIS_REGISTER_R15 ? values[name - ZYDIS_REGISTER_RAX] : 0;
}

// False if the next instruction must not be stepped. `address` is what it reads, or 0.
static bool examine(pid_t thread, const Registers* registers, uint64_t* address) {
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    const struct iovec here = {bytes, sizeof bytes};
    const struct iovec there = {(void*)registers->rip, sizeof bytes};
    ZydisDecoder decoder;
    ZydisDecodedInstruction info;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (process_vm_readv(thread, &here, 1, &there, 1, 0) != sizeof bytes) return false;
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, sizeof bytes, &info, operands))) return false;
    const ZydisMnemonic name = info.mnemonic;
    if (name == ZYDIS_MNEMONIC_SYSCALL || name == ZYDIS_MNEMONIC_PUSHFQ || name == ZYDIS_MNEMONIC_POPFQ) return false;

    *address = 0;
    for (int i = 0; i < info.operand_count_visible && name != ZYDIS_MNEMONIC_NOP; ++i) {
        const ZydisDecodedOperand* operand = &operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || (operand->actions & ZYDIS_OPERAND_ACTION_READ) == 0) continue;
        const ZydisDecodedOperandMem* memory = &operand->mem;
        if (memory->type != ZYDIS_MEMOP_TYPE_MEM || memory->base == ZYDIS_REGISTER_RIP) continue;
        if (memory->segment == ZYDIS_REGISTER_FS) continue;
        *address = value_of(memory->base, registers) + value_of(memory->index, registers) * memory->scale +
                   (uint64_t)memory->disp.value + (memory->segment == ZYDIS_REGISTER_GS ? registers->gs_base : 0);
    }
    return true;
}

// Waits for the thread to stop. Returns the signal that it is to be given, or 0 if we caused the stop.
static int await_stop(pid_t thread, bool has_stepped) {
    int status = 0;
    if (waitpid(thread, &status, __WALL) != thread || !WIFSTOPPED(status)) exit(0);
    siginfo_t info;
    if (status >> 16 != 0 || ptrace(PTRACE_GETSIGINFO, thread, 0, &info) != 0) return 0;
    // A sampler in the program may tick by SIGTRAP, in an emulator more often than we can step. Those ticks are
    // dropped.
    const bool is_step = info.si_code == TRAP_TRACE || info.si_code == SI_TIMER;
    return has_stepped && info.si_signo == SIGTRAP && is_step ? 0 : info.si_signo;
}

static int step_burst(pid_t thread, int cpu) {
    if (ptrace(PTRACE_SEIZE, thread, 0, 0) != 0 || ptrace(PTRACE_INTERRUPT, thread, 0, 0) != 0) {
        perror("watch-reads: ptrace");
        exit(1);
    }
    int signal = await_stop(thread, false);
    int steps = 0;
    Registers after;
    ptrace(PTRACE_GETREGS, thread, 0, &after);
    // A step in a thread that blocks SIGTRAP would reset the handler that the process has for it.
    uint64_t blocked = 0;
    ptrace(PTRACE_GETSIGMASK, thread, sizeof blocked, &blocked);
    const bool may_step = (blocked >> (SIGTRAP - 1) & 1) == 0;
    for (; may_step && signal == 0 && steps < kStepsInBurst; ++steps) {
        const Registers registers = after;
        uint64_t address = 0;
        const bool is_in_call = (long long)registers.orig_rax >= 0;
        if (is_in_call || (registers.eflags & kTrapFlag) != 0 || !examine(thread, &registers, &address)) break;
        ptrace(PTRACE_SINGLESTEP, thread, 0, 0);
        signal = await_stop(thread, true);
        ptrace(PTRACE_GETREGS, thread, 0, &after);
        int node = -1;
        if (after.rip == registers.rip || address == 0 ||
            syscall(SYS_move_pages, thread, 1, &address, NULL, &node, 0) != 0)
            continue;
        printf("%llx %lx %llx %d %d\n", registers.rip, address, registers.rsp, cpu, node);
    }
    ptrace(PTRACE_DETACH, thread, 0, signal);
    return steps;
}

static void watch(pid_t thread, int steps) {
    for (int idle_looks = 0; steps > 0 && idle_looks < kMostIdleLooks; usleep(2000)) {
        const int cpu = cpu_of(thread);
        idle_looks = cpu < 0 ? idle_looks + 1 : 0;
        if (cpu < 0) continue;
        // Beside the thread, since waking another CPU for each step is slow in an emulator.
        cpu_set_t beside;
        CPU_ZERO(&beside);
        CPU_SET((size_t)cpu, &beside);
        sched_setaffinity(0, sizeof beside, &beside);
        steps -= 1 + step_burst(thread, cpu);
    }
}

int main(int argc, char** argv) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%s/task", argc == 3 ? argv[1] : "none");
    DIR* threads = opendir(path);
    if (threads == NULL) {
        fputs("usage: watch-reads PID STEPS\n", stderr);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (const struct dirent* entry; (entry = readdir(threads)) != NULL;) {
        if (atoi(entry->d_name) == 0 || !has_name_of(entry->d_name, argv[1]) || fork() != 0) continue;
        watch(atoi(entry->d_name), atoi(argv[2]));
        return 0;
    }
    closedir(threads);
    int failed = 0;
    for (int status = 0; wait(&status) > 0;) failed |= status != 0;
    return failed;
}
