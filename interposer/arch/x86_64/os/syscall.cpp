#include "interposer/os/syscall.h"

namespace memplace::os {

long memplace_system_call(long number, long first, long second, long third, long fourth, long fifth, long sixth) {
    register long r10 asm("r10") = fourth;
    register long r8 asm("r8") = fifth;
    register long r9 asm("r9") = sixth;
    asm volatile("syscall"
                 : "+a"(number)
                 : "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8), "r"(r9)
                 : "rcx", "r11", "memory");
    return number;
}

}  // namespace memplace::os
