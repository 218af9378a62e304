// What the algorithms ask of the processor beyond standard C++:
//
//   relax()               This thread is spinning.
//   own_line(address)     This thread will soon write that cache line.
//   stream(to, from, n)   Copies to memory, past the caches. `to` and `n` are multiples of 64. The bytes are ordered
//                         before any later store.
#pragma once

#if defined(__x86_64__)
#include "interposer/arch/x86_64/collectives/cpu.h"
#else
#include "interposer/arch/aarch64/collectives/cpu.h"
#endif
