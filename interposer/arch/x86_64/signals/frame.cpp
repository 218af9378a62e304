// A frame holds, from its lowest address up: the handler's return address, the context, the siginfo_t, and the
// floating-point state. Only the context's pointer to that state depends on where the frame lies.

#include "interposer/observe/signals/frame.h"

#include <cstring>

namespace memplace::signals {
namespace {

constexpr Bytes kRedZone = 128;
constexpr Bytes kStateAlignment = 64;
constexpr Bytes kContextOffset = sizeof(Address);
/// The kernel's context ends with a mask of one word, where libc's goes on.
constexpr Bytes kInfoOffset = kContextOffset + offsetof(ucontext_t, uc_sigmask) + sizeof(os::SignalMask);

}  // namespace

bool can_move_frames() {
    Address shadow_stack = 0;
    asm volatile(".byte 0xf3, 0x48, 0x0f, 0x1e, 0xc8" : "+a"(shadow_stack));  // RDSSP, which is a NOP without one
    return shadow_stack == 0;
}

Address free_stack_top(const ucontext_t& context) {
    return static_cast<Address>(context.uc_mcontext.gregs[REG_RSP]) - kRedZone;
}

Range frame_on_alternate_stack(const ucontext_t& context, const void* entry) {
    const Range stack = os::range_of(context.uc_stack);
    const Address begin = address_of(&context) - kContextOffset;
    const bool is_from_kernel = address_of(entry) + sizeof(Address) == begin;
    return is_from_kernel && stack.contains(begin) && !stack.contains(free_stack_top(context)) ? Range{begin, stack.end}
                                                                                               : Range{};
}

Range copy_frame(Range frame, Address top) {
    const Address distance = round_down(top - frame.end, kStateAlignment);  // it wraps around if the copy lies lower
    const Range copy{frame.begin + distance, frame.end + distance};
    std::memcpy(copy.data(), frame.data(), frame.size());
    fpregset_t& state = reinterpret_cast<ucontext_t*>(copy.begin + kContextOffset)->uc_mcontext.fpregs;
    if (state != nullptr) state = reinterpret_cast<fpregset_t>(address_of(state) + distance);
    return copy;
}

void enter_frame(Range copy, int signal, Deliverer deliverer, Delivery delivery) {
    asm volatile(
        "mov %[mask], %%r8\n"
        "mov %[frame], %%rsp\n"
        "jmp *%%rax"
        :
        : "a"(deliverer), "D"(signal), "S"(copy.begin + kInfoOffset), "d"(copy.begin + kContextOffset),
          "c"(delivery.handler), [mask] "r"(delivery.mask), [frame] "r"(copy.begin)
        : "r8", "memory");
    __builtin_unreachable();
}

}  // namespace memplace::signals
