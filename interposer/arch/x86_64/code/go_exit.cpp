#include "interposer/observe/code/go_exit.h"

#include <sys/auxv.h>

#include <cstring>

#include "interposer/loader/objects.h"
#include "interposer/observe/code/module_code.h"
#include "interposer/os/executable.h"
#include "interposer/support/metadata.h"

extern "C" {
[[gnu::visibility("hidden"), gnu::used]] void (*memplace_go_finish)();
/// The top of a stack, which the first thread to exit takes.
[[gnu::visibility("hidden"), gnu::used]] memplace::Address memplace_go_stack;
[[gnu::visibility("hidden")]] void memplace_go_exit();
}

// A goroutine's stack may have only some hundred bytes left. The status is in edi.
asm(".pushsection .text\n"
    ".hidden memplace_go_exit\n"
    "memplace_go_exit:\n"
    "endbr64\n"
    "mov %edi, %ebx\n"
    "xor %eax, %eax\n"
    "xchg %rax, memplace_go_stack(%rip)\n"
    "test %rax, %rax\n"
    "jz 1f\n"
    "mov %rax, %rsp\n"
    "call *memplace_go_finish(%rip)\n"
    "1: mov %ebx, %edi\n"
    "mov $231, %eax\n"  // exit_group
    "syscall\n"
    ".popsection\n");

namespace memplace::code {
namespace {

/// It is found by its code, which has not changed in any release, so that a stripped program has it too. 0 if absent.
Address find_runtime_exit(const loader::LoadedObject& program) {
    // mov 8(%rsp), %edi; mov $231, %eax; syscall; ret; and the padding up to the next function.
    constexpr std::string_view kCode("\x8b\x7c\x24\x08\xb8\xe7\0\0\0\x0f\x05\xc3\xcc\xcc\xcc\xcc", 16);
    for (const match::ProgramHeader& header : program.headers) {
        if (header.p_type != PT_LOAD || (header.p_flags & (PF_R | PF_X)) != (PF_R | PF_X)) continue;
        const Address begin = program.bias + header.p_vaddr;
        const Range code = Range{begin, begin + header.p_filesz}.interior(kCode.size());
        for (Address at = code.begin; at < code.end; at += kCode.size()) {
            if (std::memcmp(reinterpret_cast<const void*>(at), kCode.data(), kCode.size()) == 0) return at;
        }
    }
    return 0;
}

}  // namespace

void hook_go_exit(void (*finish)()) {
    constexpr Bytes kStackSize = 512 * kKiB;
    const std::optional<loader::LoadedObject> program = loader::find_loaded(getauxval(AT_PHDR));
    if (!program || !is_go_with_libc(*program)) return;
    const Address exit = find_runtime_exit(*program);
    const Address stack = exit == 0 ? 0 : address_of(metadata::allocate(kStackSize, 16));
    if (stack == 0) return;
    memplace_go_finish = finish;
    memplace_go_stack = stack + kStackSize;

    // All after the first instruction becomes: movabs $memplace_go_exit, %rax; jmp *%rax.
    std::array<unsigned char, 12> jump{0x48, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xe0};
    const auto target = reinterpret_cast<Address>(&memplace_go_exit);
    std::memcpy(&jump[2], &target, sizeof target);
    const Range patched{exit + 4, exit + 4 + jump.size()};
    if (const os::WritableCode writable{patched}) std::memcpy(patched.data(), jump.data(), jump.size());
}

}  // namespace memplace::code
