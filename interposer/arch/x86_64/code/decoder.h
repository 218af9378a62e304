// Decodes x86-64 instructions with Zydis, which is loaded only if a plan needs it. Only x86-64 files include this.
#pragma once

#include <Zydis/Zydis.h>

#include <array>

#include "policy/base/units.h"

namespace memplace::code {

inline constexpr Bytes kLongestInstruction = ZYDIS_MAX_INSTRUCTION_LENGTH;

struct Instruction {
    ZydisDecodedInstruction info;
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;  ///< info.operand_count of them, hidden ones too
};

/// Call it before `decode`, while the loader may be asked. Returns why it failed, or null. It may be called again.
const char* load_decoder();

/// Reads at most `available` bytes at `code`. False if they hold no instruction. Safe in a signal handler.
bool decode(Address code, Bytes available, Instruction& instruction);

}  // namespace memplace::code
