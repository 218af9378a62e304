// Single-steps the thread that a signal has interrupted. Each architecture has its own. Safe in a signal handler.
#pragma once

#include <array>

#include "interposer/observe/sample/sampling.h"

namespace memplace::sample {

/// One burst's findings, so far.
struct Steps {
    std::array<Access, 128> accesses;
    std::size_t count;
    unsigned taken;
    Address readable_page;
    std::array<std::uint8_t, 32> depths;  ///< for each general register, as in Access
};

/// For our start. Returns why stepping is impossible, or null.
const char* prepare_stepping();

bool is_stepping(const ucontext_t& context);
void set_stepping(ucontext_t& context, bool on);

/// Adds what the thread's next instruction will access. False if that instruction must run without a trap after it.
bool note_next_instruction(const ucontext_t& context, Steps& steps);

}  // namespace memplace::sample
