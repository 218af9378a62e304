// Hears of the end of a Go program, whose runtime asks the kernel itself and so runs no destructor.
#pragma once

namespace memplace::code {

/// For our start. If the executable is such a program, `finish` runs just before it exits, on a stack of our own and
/// beside its other threads. On x86-64 only.
void hook_go_exit(void (*finish)());

}  // namespace memplace::code
