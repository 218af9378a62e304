// What the algorithms ask of the processor beyond standard C++:
//
//   relax()               This thread is spinning.
//   own_line(address)     This thread will soon write that cache line.
#pragma once

#if defined(__x86_64__)
#include "interposer/arch/x86_64/collectives/cpu.h"
#else
#include "interposer/arch/aarch64/collectives/cpu.h"
#endif
