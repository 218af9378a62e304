// The AArch64 assembly of the exported stubs that entry/guards/guards.h describes.
#pragma once

// No version is older than the port.
#define MEMPLACE_LIBC_SINCE(version) "GLIBC_2.17"
#define MEMPLACE_ARGUMENT_REGISTERS 8

// x16 and x17 are the linker's to clobber between a call and its target.
#define MEMPLACE_STUB_BODY                                     \
    "hint 34\n" /* bti c */                                    \
    "adrp x16, memplace_guard_targets+8*.Lguard\n"             \
    "ldr x16, [x16, :lo12:memplace_guard_targets+8*.Lguard]\n" \
    "cbz x16, 1f\n"                                            \
    "br x16\n"                                                 \
    "1: mov x17, .Lguard\n"                                    \
    "b memplace_guard_detour\n"

#define MEMPLACE_DETOUR_BODY       \
    "stp x29, x30, [sp, -80]!\n"   \
    ".cfi_adjust_cfa_offset 80\n"  \
    ".cfi_rel_offset x29, 0\n"     \
    ".cfi_rel_offset x30, 8\n"     \
    "mov x29, sp\n"                \
    "stp x0, x1, [sp, 16]\n"       \
    "stp x2, x3, [sp, 32]\n"       \
    "stp x4, x5, [sp, 48]\n"       \
    "stp x6, x7, [sp, 64]\n"       \
    "mov x0, x17\n"                \
    "add x1, sp, 16\n"             \
    "mov x2, x30\n"                \
    "add x3, sp, 80\n"             \
    "bl memplace_guard\n"          \
    "mov x16, x0\n"                \
    "ldp x0, x1, [sp, 16]\n"       \
    "ldp x2, x3, [sp, 32]\n"       \
    "ldp x4, x5, [sp, 48]\n"       \
    "ldp x6, x7, [sp, 64]\n"       \
    "ldp x29, x30, [sp], 80\n"     \
    ".cfi_adjust_cfa_offset -80\n" \
    ".cfi_restore x29\n"           \
    ".cfi_restore x30\n"           \
    "cbz x16, 1f\n"                \
    "br x16\n"                     \
    "1: ret\n"
