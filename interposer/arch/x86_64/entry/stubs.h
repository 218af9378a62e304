// The x86-64 assembly of the exported stubs that entry/guards/guards.h describes.
#pragma once

#define MEMPLACE_LIBC_SINCE(version) "GLIBC_" version
#define MEMPLACE_ARGUMENT_REGISTERS 6

// The dynamic loader clobbers r11 in the same place.
#define MEMPLACE_STUB_BODY                               \
    "endbr64\n"                                          \
    "mov memplace_guard_targets+8*.Lguard(%rip), %r11\n" \
    "test %r11, %r11\n"                                  \
    "jz 1f\n"                                            \
    "jmp *%r11\n"                                        \
    "1: mov $.Lguard, %r11d\n"                           \
    "jmp memplace_guard_detour\n"

// rax has the number of vector arguments in a variadic call.
#define MEMPLACE_DETOUR_BODY       \
    "sub $56, %rsp\n"              \
    ".cfi_adjust_cfa_offset 56\n"  \
    "mov %rdi, (%rsp)\n"           \
    "mov %rsi, 8(%rsp)\n"          \
    "mov %rdx, 16(%rsp)\n"         \
    "mov %rcx, 24(%rsp)\n"         \
    "mov %r8, 32(%rsp)\n"          \
    "mov %r9, 40(%rsp)\n"          \
    "mov %rax, 48(%rsp)\n"         \
    "mov %r11, %rdi\n"             \
    "mov %rsp, %rsi\n"             \
    "mov 56(%rsp), %rdx\n"         \
    "lea 64(%rsp), %rcx\n"         \
    "call memplace_guard\n"        \
    "mov %rax, %r11\n"             \
    "mov (%rsp), %rdi\n"           \
    "mov 8(%rsp), %rsi\n"          \
    "mov 16(%rsp), %rdx\n"         \
    "mov 24(%rsp), %rcx\n"         \
    "mov 32(%rsp), %r8\n"          \
    "mov 40(%rsp), %r9\n"          \
    "mov 48(%rsp), %rax\n"         \
    "add $56, %rsp\n"              \
    ".cfi_adjust_cfa_offset -56\n" \
    "test %r11, %r11\n"            \
    "jz 1f\n"                      \
    "jmp *%r11\n"                  \
    "1: mov %rdi, %rax\n"          \
    "ret\n"
