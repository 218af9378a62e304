#include "interposer/arch/x86_64/code/trampoline.h"

#include <cpuid.h>

#include "interposer/arch/x86_64/code/writer.h"
#include "interposer/os/error.h"
#include "interposer/os/executable.h"

extern "C" {

[[gnu::used]] constinit bool memplace_has_xsave = false;

[[gnu::used]] void memplace_run_hooks(const std::atomic<memplace::code::Hook*>& first) {
    const memplace::os::KeepErrno keep;
    for (const auto* hook = first.load(); hook != nullptr; hook = hook->next.load()) hook->callback(hook->argument);
}

/// Calls the above with the word that was pushed before the call, and preserves every register.
void memplace_save_and_run_hooks();
}

// The state of x87, SSE, AVX and AVX-512 (0xe7) takes 2,688 bytes. No callback touches AMX. A backtrace from a
// callback goes on in the function's caller, as if that had called here.
asm(R"(
    .pushsection .text
    .hidden memplace_save_and_run_hooks
    .type memplace_save_and_run_hooks, @function
memplace_save_and_run_hooks:
    .cfi_startproc
    .cfi_def_cfa_offset 152
    push %rbp
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %rbp, 0
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    pushfq
    .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
    push %\register
    .endr
    sub $2688, %rsp
    and $-64, %rsp
    cmpb $0, memplace_has_xsave(%rip)
    jne 1f
    fxsave64 (%rsp)
    mov 16(%rbp), %rdi
    call memplace_run_hooks
    fxrstor64 (%rsp)
    jmp 2f
1:  xor %edx, %edx
    .irp offset, 512, 520, 528, 536, 544, 552, 560, 568
    mov %rdx, \offset(%rsp)
    .endr
    mov $0xe7, %eax
    xsave64 (%rsp)
    mov 16(%rbp), %rdi
    call memplace_run_hooks
    xor %edx, %edx
    mov $0xe7, %eax
    xrstor64 (%rsp)
2:  lea -80(%rbp), %rsp
    .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
    pop %\register
    .endr
    popfq
    pop %rbp
    .cfi_def_cfa %rsp, 152
    .cfi_restore %rbp
    ret
    .cfi_endproc
    .size memplace_save_and_run_hooks, . - memplace_save_and_run_hooks
    .popsection
)");

namespace memplace::code {
namespace {

constexpr Bytes kFirstJump = 6;
constexpr Bytes kTrampolineCode = 40;

bool has_xsave() {
    unsigned unused = 0;
    unsigned features = 0;
    return __get_cpuid(1, &unused, &unused, &features, &unused) != 0 && (features & bit_OSXSAVE) != 0;
}

}  // namespace

/// They lie after the code, and each changes in one store.
struct Trampoline::Slots {
    std::atomic<Address> first;  ///< the call of the hooks, or else `destination`
    std::atomic<Address> destination;
    Address hooks;
    Address runner;
};

Trampoline::Slots& Trampoline::slots() const {
    static_assert(kTrampolineCode + alignof(Slots) + sizeof(Slots) <= kSize);
    return *reinterpret_cast<Slots*>(round_up(begin_ + kTrampolineCode, alignof(Slots)));
}

bool Trampoline::open(Address begin, Address destination) {
    const os::WritableCode writable({begin, begin + kSize});
    if (!writable) return false;
    begin_ = begin;
    Slots& words = slots();
    words.first = words.destination = destination;
    words.hooks = address_of(&hooks_);
    words.runner = reinterpret_cast<Address>(memplace_save_and_run_hooks);

    Writer out(begin);
    const auto through = [&](Byte operation, const void* slot) {
        out.bytes({0xff, operation});
        out.displacement(address_of(slot));
    };
    through(0x25, &words.first);                        // jmp
    out.bytes({0x48, 0x8d, 0x64, 0x24, 0x80});          // lea -128(%rsp), %rsp
    through(0x35, &words.hooks);                        // push
    through(0x15, &words.runner);                       // call
    out.bytes({0x48, 0x8d, 0xa4, 0x24, 136, 0, 0, 0});  // lea 136(%rsp), %rsp
    through(0x25, &words.destination);                  // jmp
    return true;
}

bool Trampoline::lead_to(Address destination) {
    const os::WritableCode writable({begin_, begin_ + kSize});
    if (!writable) return false;
    writable.publish();  // the destination's code
    slots().destination = destination;
    if (hooks_.load() == nullptr) slots().first = destination;
    return true;
}

bool Trampoline::add(Hook& hook) {
    const os::WritableCode writable({begin_, begin_ + kSize});
    if (!writable) return false;
    memplace_has_xsave = has_xsave();
    std::atomic<Hook*>* last = &hooks_;
    while (last->load() != nullptr) last = &last->load()->next;
    *last = &hook;
    slots().first = begin_ + kFirstJump;
    return true;
}

}  // namespace memplace::code
