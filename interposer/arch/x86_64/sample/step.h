// A decoded instruction, reduced to the registers that it changes and the memory that it uses, so that the addresses of
// a thread's next accesses can be computed without running them. Safe in a signal handler.
#pragma once

#include <array>
#include <cstdint>

#include "policy/base/units.h"

namespace memplace::sample {

/// The general registers have the CPU's numbers, and these follow.
enum Register : std::uint8_t { kZero = 16, kNextInstruction, kUnknown, kRegisters };

/// base + index * scale + offset, or what memory holds there.
struct Term {
    Register base = kUnknown;
    Register index = kZero;
    std::uint8_t scale = 0;
    std::uint8_t loads = 0;  ///< bytes
    std::int32_t offset = 0;
};

struct Step {
    enum class Action : std::uint8_t {
        kNone,
        // These give `target` a value, from `right` or from both terms.
        kMove,
        kSignExtend,
        kAdd,
        kSubtract,
        kAnd,
        kShift,
        kMultiply,
        // These may go on at `right.offset` from the next instruction.
        kBranch,
        kJump,
        kStop,  ///< there is no telling what comes next
    };

    std::uint8_t length = 0;
    Action action = Action::kStop;
    Register target = kUnknown;
    bool is_narrow = false;       ///< the target has 32 bits
    std::uint16_t clobbered = 0;  ///< a bit for each register that it writes
    std::uint8_t access_count = 0;
    std::uint8_t written = 0;  ///< a bit for each access that writes
    Term left;
    Term right;
    std::array<Term, 2> accesses;  ///< of memory
};

/// Decoding is slow, so steps are kept. One may be stale once its library is unloaded, which only spoils a guess.
Step step_at(Address code);

}  // namespace memplace::sample
