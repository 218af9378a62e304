#include "interposer/os/syscall.h"

namespace memplace::os {

#ifdef __aarch64__  // the linter parses this file on any machine
long memplace_system_call(long number, long first, long second, long third, long fourth, long fifth, long sixth) {
    register long x8 asm("x8") = number;
    register long x0 asm("x0") = first;
    register long x1 asm("x1") = second;
    register long x2 asm("x2") = third;
    register long x3 asm("x3") = fourth;
    register long x4 asm("x4") = fifth;
    register long x5 asm("x5") = sixth;
    asm volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
    return x0;
}
#endif

}  // namespace memplace::os
